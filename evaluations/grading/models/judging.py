"""What ties a judge’s calls to the responses that it grades."""
