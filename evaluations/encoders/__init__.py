"""Linear probes and zero-shot on ECG encoders. Both end as ordinary responses."""
