"""Records, actors, wire shapes and refusals. Nothing here does I/O."""
