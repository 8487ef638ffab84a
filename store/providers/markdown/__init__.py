"""Issues as Markdown files in a repository, one file an item."""
