"""The ground truth: studies, cases, reads and references."""
