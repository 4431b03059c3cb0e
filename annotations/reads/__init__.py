"""Blind reads, their adjudication, and the references that result."""
