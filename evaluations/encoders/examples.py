"""What a probe is given of a task: labelled cases, or the labels' descriptions. No test case's reference is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from annotations.cases.models import Case, Item
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.studies.models import Field, Task
from evaluations.encoders.embeddings.stored import load_texts, some_of
from evaluations.encoders.models import EmbeddingSet
from evaluations.encoders.numerics import Features, random_descriptions
from evaluations.stats.samples import Floats


@dataclass(frozen=True)
class Examples:
    """The items of one split that have a known outcome for some label of a field, in the order of their ids."""

    keys: list[str]
    cases: list[int]
    labels: Floats


@dataclass(frozen=True)
class Target:
    field: Field
    names: list[str]
    train: Examples
    validation: Examples


@dataclass(frozen=True)
class Dataset:
    task: Task
    targets: list[Target]
    test_items: list[int]
    test_cases: list[int]


class _Row(NamedTuple):
    case_key: str
    item_key: str
    case: int
    split: str
    values: dict[str, Any]
    unknown: dict[str, list[str]]


def label_fields(task: Task) -> list[Field]:
    """The fields that an encoder can answer: those with one list of options for all items."""
    return [field for field in task.field_list if field.has_options and field.options]


def label_names(field: Field) -> list[str]:
    return [option.value for option in field.options if not option.retired]


def load_dataset(task: Task, fields: Sequence[Field]) -> Dataset:
    """Items with options of their own ask another question, and are left out."""
    references = Reference.objects.current().filter(
        item__task=task,
        item__options=[],
        item__accepted=True,
        item__case__exclusion="",
        item__case__split__in=Case.FOR_FITTING,
    )
    columns = ("item__case__key", "item__key", "item__case", "item__case__split", "values", "unknown")
    rows = sorted(map(_Row._make, references.values_list(*columns)))
    tested = Item.objects.included(task.study).filter(task=task, options=[])
    test = list(tested.order_by("pk").values_list("pk", "case"))
    targets = []
    for field in fields:
        names = label_names(field)
        train, validation = (
            _examples([row for row in rows if row.split == split], field.slug, names) for split in Case.FOR_FITTING
        )
        targets.append(Target(field, names, train, validation))
    return Dataset(task, targets, [item for item, _ in test], [case for _, case in test])


def _examples(rows: list[_Row], slug: str, names: list[str]) -> Examples:
    rows = [row for row in rows if slug in row.values and not set(names) <= set(row.unknown.get(slug, ()))]
    labels = np.empty((len(rows), len(names)))
    for cells, row in zip(labels, rows, strict=True):
        value, unknown = row.values[slug], row.unknown.get(slug, ())
        true = [value] if isinstance(value, str) else value
        cells[:] = [np.nan if name in unknown else name in true for name in names]
    keys = [f"{row.case_key}/{row.item_key}".removesuffix("/") for row in rows]
    return Examples(keys, [row.case for row in rows], labels)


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
