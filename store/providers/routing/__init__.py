"""Decides which backend a call belongs to, and refuses rather than guess."""
