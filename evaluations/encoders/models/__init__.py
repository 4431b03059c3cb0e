from evaluations.encoders.models.embeddings import Embedding, EmbeddingSet, LabelText

__all__ = ["Embedding", "EmbeddingSet", "LabelText"]
