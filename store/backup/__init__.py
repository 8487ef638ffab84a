"""Taking a whole store out, putting one back, and examining it."""
