"""The `ecgreview` command."""
