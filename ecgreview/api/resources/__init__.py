"""What the API offers, a module for each subject: its queries, bodies, replies and views."""
