"""Where embeddings come from: files, Hugging Face encoders and the random encoders."""
