"""The vectors that stand for the labels in zero-shot."""

import numpy as np

from annotations.errors import Refusal
from annotations.studies.models import Field, Task
from evaluations.encoders.embeddings.stored import load_texts, some_of
from evaluations.encoders.examples import label_fields, label_names
from evaluations.encoders.models import EmbeddingSet
from evaluations.encoders.numerics import Features, random_descriptions


def described_fields(embeddings: EmbeddingSet, task: Task) -> list[Field]:
    """A random encoder has a direction for every label."""
    described = set(embeddings.texts.values_list("field", flat=True))
    return [field for field in label_fields(task) if embeddings.is_random or field.pk in described]


def descriptions_of(embeddings: EmbeddingSet, field: Field) -> Features:
    """A row for each label. All are needed, or encoders would be compared on different labels."""
    names = label_names(field)
    if embeddings.is_random:
        return random_descriptions(names, embeddings.dimensions)
    vectors = load_texts(embeddings, field)
    if lacking := [name for name in names if name not in vectors]:
        raise Refusal(f"{embeddings} has no description of these labels of {field.task.slug}: {some_of(lacking)}.")
    if wrong := {len(vector) for vector in vectors.values()} - {embeddings.dimensions}:
        raise Refusal(
            f"The text embeddings of {embeddings} have {min(wrong):,} dimensions and its cases have "
            f"{embeddings.dimensions:,}. Both must come from the same model."
        )
    return np.stack([vectors[name] for name in names])
