"""The audit log as leads and administrators read it."""
