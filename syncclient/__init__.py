"""A local replica of a store, and the edits waiting to reach it."""
