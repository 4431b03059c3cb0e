"""Pages that span the whole study: each person's queues and the lead's overview."""
