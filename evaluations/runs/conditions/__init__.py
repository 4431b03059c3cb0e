"""Conditions: what a model is shown of a case."""
