"""The tables that a study gives out."""
