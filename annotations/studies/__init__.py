"""Studies, their members and tasks, and the audit log."""
