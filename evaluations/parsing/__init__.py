"""Reads model replies into field values, and asks for a format that it can read. Plain Python, no Django."""
