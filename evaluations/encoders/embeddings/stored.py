"""Keeping embeddings, and loading those that still describe their cases."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from annotations.cases import storage
from annotations.cases.models import Attachment, CaseAttachment
from annotations.errors import Refusal
from annotations.studies.models import Field, Study
from evaluations.encoders.models import Embedding, EmbeddingSet
from evaluations.runs.conditions.catalogue import find_condition
from evaluations.runs.models import CLEAN

Floats = NDArray[np.float32]

_STORED = np.dtype("<f4")
_BATCH = 500
_NAMED = 5


@dataclass(frozen=True)
class Matrix:
    case_ids: NDArray[np.int64]
    """The primary key of each row's case."""
    values: Floats


def find_set(study: Study, name: str, condition: str = CLEAN) -> EmbeddingSet:
    if found := study.embedding_sets.filter(name=name, condition=condition).first():
        return found
    known = ", ".join(map(str, study.embedding_sets.all()))
    raise Refusal(
        f"There are no embeddings of '{name}' under the condition {condition}. "
        + (f"The study has: {known}." if known else "Import or compute them first.")
    )


def inputs_of(embeddings: EmbeddingSet) -> dict[int, str]:
    """For each included case that the set's encoder can read, a hash of what it would read today."""
    look = find_condition(embeddings.study, embeddings.condition).look
    links = CaseAttachment.objects.filter(case__study=embeddings.study, case__exclusion="")
    attachments = defaultdict(list)
    with_signal = set()
    for case_id, sha256, kind in links.values_list("case", "attachment", "attachment__kind"):
        attachments[case_id].append(sha256)
        if kind == Attachment.Kind.SIGNAL:
            with_signal.add(case_id)
    needs_signal = look.needs_signal or embeddings.source == EmbeddingSet.Source.RANDOM_SIGNAL
    recipe = look.model_dump_json(exclude_defaults=True)
    return {
        case_id: storage.digest(" ".join([recipe, *hashes]).encode())
        for case_id, hashes in attachments.items()
        if case_id in with_signal or not needs_signal
    }


def usable_cases(embeddings: EmbeddingSet) -> set[int]:
    """The included cases with a vector. A computed one is outdated once a picture is masked or the look changes."""
    rows = embeddings.embeddings.filter(fault="", case__exclusion="").values_list("case", "inputs")
    if not embeddings.is_computed:
        return {case_id for case_id, _ in rows}
    today = inputs_of(embeddings)
    return {case_id for case_id, inputs in rows if today.get(case_id) == inputs}


def load(embeddings: EmbeddingSet, case_ids: Iterable[int] | None = None) -> Matrix:
    """The vectors of these cases, in this order, or else of all usable cases by primary key."""
    usable = usable_cases(embeddings)
    wanted = sorted(usable) if case_ids is None else [int(case_id) for case_id in case_ids]
    if lacking := [case_id for case_id in wanted if case_id not in usable]:
        keys = embeddings.study.cases.filter(pk__in=lacking[:_NAMED]).order_by("pk").values_list("key", flat=True)
        remedy = "Compute them again" if embeddings.is_computed else "Import a file that has them"
        raise Refusal(
            f"{embeddings} has no current embedding of {len(lacking):,} of the {len(wanted):,} cases needed: "
            f"{some_of(list(keys), len(lacking))}. {remedy}, or exclude those cases."
        )
    values = np.empty((len(wanted), embeddings.dimensions), np.float32)
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        vectors = dict(embeddings.embeddings.filter(case__in=batch).values_list("case", "vector"))
        for row, case_id in enumerate(batch, start):
            if len(vector := from_bytes(vectors.get(case_id, b""))) != embeddings.dimensions:
                raise Refusal(f"The embeddings of {embeddings} changed while they were being read. Try again.")
            values[row] = vector
    return Matrix(np.array(wanted, np.int64), values)


def load_texts(embeddings: EmbeddingSet, field: Field) -> dict[str, Floats]:
    """By option value and in the field's order, the vector of each label that has one."""
    vectors = dict(embeddings.texts.filter(field=field).values_list("label", "vector"))
    if not vectors:
        raise Refusal(
            f"{embeddings} has no text embeddings of the labels of {field.task.slug} ({field.slug}). "
            "Describe the labels, or import their embeddings."
        )
    if None in vectors.values():
        raise Refusal(f"The descriptions have yet to be encoded by {embeddings}. {embeddings.error}".strip())
    return {option.value: from_bytes(vector) for option in field.options if (vector := vectors.get(option.value))}


def store(embeddings: EmbeddingSet, case_ids: Sequence[int], values: NDArray[np.floating]) -> None:
    """Add a vector for each of these cases, which have none in the set."""
    for start in range(0, len(case_ids), _BATCH):
        rows = zip(case_ids[start : start + _BATCH], values[start : start + _BATCH], strict=True)
        Embedding.objects.bulk_create(
            Embedding(embedding_set=embeddings, case_id=case_id, vector=to_bytes(vector)) for case_id, vector in rows
        )
    embeddings.dimensions = values.shape[1]
    embeddings.save(update_fields=["dimensions"])


def to_bytes(vector: ArrayLike) -> bytes:
    return np.asarray(vector, _STORED).tobytes()


def from_bytes(stored: bytes | memoryview) -> Floats:
    return np.frombuffer(stored, _STORED)


def some_of(names: Sequence[str], total: int | None = None) -> str:
    """The first few, for a message."""
    shown = [f"“{name[:60]}”" for name in names[:_NAMED]]
    others = (total or len(names)) - len(shown)
    return ", ".join(shown) + (f" and {others:,} more" if others else "")
