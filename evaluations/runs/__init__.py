"""Models, runs, calls and responses."""
