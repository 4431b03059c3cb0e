"""The pages on which models are set up, and runs are launched and followed."""
