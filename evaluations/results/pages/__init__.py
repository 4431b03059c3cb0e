"""The pages of results. Each is a view of the score table, inside one frame."""
