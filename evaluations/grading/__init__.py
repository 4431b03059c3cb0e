"""Blind grades of the models' text answers."""
