from evaluations.encoders.models.embeddings import Embedding, EmbeddingSet, LabelText
from evaluations.encoders.models.probes import Fit, Probe, Splitting

__all__ = ["Embedding", "EmbeddingSet", "Fit", "LabelText", "Probe", "Splitting"]
