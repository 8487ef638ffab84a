"""Brings another tracker's records in: readers for its files, and the one path that stores them."""
