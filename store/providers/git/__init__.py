"""Reads a git repository: its name, its versions, and what each shipped."""
