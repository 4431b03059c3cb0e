"""One adapter for every language model provider."""
