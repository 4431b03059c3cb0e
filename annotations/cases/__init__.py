"""Cases, their attachments and items, and who has been shown what."""
