"""Other trackers and their files."""
