"""Drift: where the tracker and the work have parted, each case with its fix."""
