"""Bringing files and tables into a study."""
