"""The page of linear probes and zero-shot. It is here because its figures are the ordinary scores."""
