"""The tools over a connected Linear account, for projects whose issues live there."""
