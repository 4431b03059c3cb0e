"""What a probe is given, and whether it has changed since. No test case's reference is read."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from annotations.cases.changes import Change, tasks_changed
from annotations.cases.models import Case, Item
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.studies.models import Field, Task
from evaluations.encoders.embeddings.stored import inputs_of, load_texts, some_of
from evaluations.encoders.models import EmbeddingSet, Fit, Probe
from evaluations.encoders.numerics import Features, random_descriptions
from evaluations.stats.samples import Floats

# The first that applies is the one that is told, since it may be the cause of the others.
_CHANGES = {
    "split": "The split has changed",
    "embeddings": "Its embeddings have changed",
    "images": "Pictures of its cases have changed",
    "labels": "The task’s labels have changed",
    "descriptions": "The descriptions of the labels have changed",
    "references": "Its training or validation cases, or their references, have changed",
}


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


def record_inputs(probe: Probe, embedded: int | None = None) -> dict[str, Any]:
    """A hash of each input, by task. Only the first `embedded` vectors count, so that cases may be added later."""
    embeddings = probe.embeddings
    rows = embeddings.embeddings.order_by("case")[:embedded]
    made_from = list(rows.values_list("case", "case__key", "inputs"))
    today = inputs_of(embeddings) if embeddings.is_computed else {}
    shared = {
        "embeddings": _digest(bytes(vector) for vector in rows.values_list("vector", flat=True).iterator()),
        "images": _digest(key for case, key, inputs in made_from if today.get(case, inputs) != inputs),
    }
    tasks = {task.slug: shared | _of_task(probe, task) for task in probe.tasks.prefetch_related("fields")}
    return {"embedded": len(made_from), "tasks": tasks}


def _of_task(probe: Probe, task: Task) -> dict[str, str]:
    """Test cases are no input: a prediction does not depend on the other cases that are tested."""
    targets, linear = load_dataset(task, label_fields(task)).targets, probe.method == Probe.Method.LINEAR
    examples = [each for target in targets for each in (target.validation, *[target.train] * linear)]
    texts = () if linear else probe.embeddings.texts.filter(field__task=task).values_list("label", "vector")
    fitting = task.items.filter(case__split__in=("train", "validation") if linear else ("validation",))
    return {
        "split": _digest(sorted(fitting.values_list("case__key", "case__split").distinct())),
        "labels": _digest(sorted(target.names) for target in targets),
        "descriptions": _digest(sorted((label, bytes(vector or b"")) for label, vector in texts)),
        "references": _digest(part for each in examples for part in (each.keys, _by_label(each.labels))),
    }


def _by_label(labels: Any) -> list[bytes]:
    """Whatever the order of the options."""
    return sorted(column.tobytes() for column in labels.T)


def changes_since(probe: Probe) -> dict[str, str]:
    """By task slug, what has changed since the probe recorded its inputs. A task without a change is absent."""
    then, now = probe.inputs["tasks"], record_inputs(probe, probe.inputs["embedded"])["tasks"]
    changes = {
        slug: [words for part, words in _CHANGES.items() if own[part] != then.get(slug, {}).get(part)]
        for slug, own in now.items()
    }
    return {slug: found[0] for slug, found in changes.items() if found}


def report_new_vectors(embeddings: EmbeddingSet) -> None:
    """Have the results look again at the encoder's probes."""
    study = embeddings.study
    if Fit.objects.filter(run__study=study, probe__embeddings__name=embeddings.name).exists():
        tasks_changed(study, change=Change.RESULTS)


def _digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()
