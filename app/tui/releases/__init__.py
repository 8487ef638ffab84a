"""Releases: what shipped, and what in it the owner has yet to check."""
