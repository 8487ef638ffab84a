"""A repository's GitHub Issues as a backend."""
