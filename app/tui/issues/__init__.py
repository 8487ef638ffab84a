"""The Issues screen, and how an issue is shown and edited on every screen."""
