"""What people do by hand for a run: pasting replies, and resolving those that the parser could not read."""
