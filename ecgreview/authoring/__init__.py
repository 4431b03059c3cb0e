"""The pages on which cases are written and references amended."""
