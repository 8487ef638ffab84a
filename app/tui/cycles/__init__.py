"""Cycles: the previous, the current and the next, and planning them."""
