"""The owner's terminal UI. It reads the pool and never waits for the network."""
