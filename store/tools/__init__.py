"""The catalog: one module per subject, each tool's arguments beside its rule."""
