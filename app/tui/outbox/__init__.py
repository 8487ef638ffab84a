"""The Outbox: edits on their way to the store, and those that need the owner."""
