"""Linear: its API, a copy of a project, the activity that wakes a lead, and moving over."""
