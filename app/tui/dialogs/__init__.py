"""Small windows that ask the owner one thing."""
