"""Leases, drafts and jobs, written once for every app above."""
