"""What people do by hand with replies: pasting them from a chat website, resolving the unparsed, and re-parsing."""
