"""A probe's work: from embeddings and references to predictions, which are stored as ordinary runs and responses."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import transaction
from django.utils import timezone

from annotations.cases.changes import Change, tasks_changed
from annotations.cases.models import Case, Item
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.definitions import Kind
from annotations.studies.design import freeze
from annotations.work import leases
from evaluations.encoders import numerics
from evaluations.encoders.embeddings.stored import load
from evaluations.encoders.inputs import (
    Dataset,
    Examples,
    Target,
    described_fields,
    descriptions_of,
    label_fields,
    load_dataset,
)
from evaluations.encoders.models import Fit, Probe
from evaluations.encoders.numerics import DEFAULT_THRESHOLD, Features, Labelled, Prediction
from evaluations.encoders.starting import fault_in, model_for, require_split
from evaluations.runs.models import CLEAN, Response, Run, RunTask
from evaluations.stats.samples import Floats

_BATCH = 500


@dataclass(frozen=True)
class FieldResult:
    """One field in one draw."""

    dataset: Dataset
    target: Target
    percent: float | None
    repeat: int
    training_cases: int
    prediction: Prediction


class Predictor:
    def __init__(self, probe: Probe) -> None:
        self.probe, embeddings = probe, probe.embeddings
        self._linear = probe.method == Probe.Method.LINEAR
        require_split(embeddings, probe.method)
        self.datasets = [
            load_dataset(task, label_fields(task) if self._linear else described_fields(embeddings, task))
            for task in probe.tasks.prefetch_related("fields")
        ]
        for dataset in self.datasets:
            if self._linear and (fault := fault_in(dataset)):
                raise Refusal(fault)
            if not (dataset.targets and dataset.test_items):
                raise Refusal(f"“{dataset.task}” has no test case, or no label that {embeddings} has a text for.")
        self._targets = [(dataset, target) for dataset in self.datasets for target in dataset.targets]
        needed = {case for dataset in self.datasets for case in dataset.test_cases}
        for _, target in self._targets:
            needed.update(target.validation.cases, target.train.cases if self._linear else ())
        self._matrix = load(embeddings, sorted(needed))
        self._descriptions = [
            descriptions_of(embeddings, target.field) for _, target in self._targets if not self._linear
        ]
        self._draws = [
            (percent, repeat)
            for percent in probe.percents
            for repeat in range(1, 1 + (1 if percent == 100 else probe.draws))
        ]

    @property
    def digest(self) -> str:
        """Equal digests mean equal predictions."""
        probe = self.probe
        whole = hashlib.sha256(repr((probe.method, self._draws, probe.seed)).encode())
        whole.update(self._matrix.case_ids.data)
        for array in (self._matrix.values, *self._descriptions):
            whole.update(array.data)
        for dataset, target in self._targets:
            whole.update(repr((target.field.pk, target.names, dataset.test_items)).encode())
            for examples in (target.train, target.validation):
                whole.update(repr(examples.keys).encode() + examples.labels.tobytes())
        return whole.hexdigest()

    def results(self, report: Callable[[int, int], None]) -> Iterator[FieldResult]:
        """`report` is told how many of how many labels have been fitted."""
        if not self._linear:
            for (dataset, target), descriptions in zip(self._targets, self._descriptions, strict=True):
                validation, test = self._labelled(target.validation), self._features(dataset.test_cases)
                yield FieldResult(dataset, target, None, 1, 0, numerics.zero_shot(descriptions, validation, test))
            return
        done, total = 0, len(self._draws) * sum(len(target.names) for _, target in self._targets)

        def on_label() -> None:
            nonlocal done
            done += 1
            report(done, total)

        for dataset, target in self._targets:
            validation, test = self._labelled(target.validation), self._features(dataset.test_cases)
            for percent, repeat in self._draws:
                rows = numerics.draw(target.train.keys, percent, self.probe.seed + repeat - 1)
                train = Labelled(self._features([target.train.cases[n] for n in rows]), target.train.labels[rows])
                after = done + len(target.names)
                prediction = numerics.linear_probe(train, validation, test, on_label)
                report(done := after, total)
                yield FieldResult(dataset, target, percent, repeat, len(rows), prediction)

    def _features(self, cases: list[int]) -> Features:
        return self._matrix.values[np.searchsorted(self._matrix.case_ids, cases)]

    def _labelled(self, examples: Examples) -> Labelled:
        return Labelled(self._features(examples.cases), examples.labels)


def condition_name(image_condition: str, percent: float | None) -> str:
    """Such as "10%", "zero-shot" or "photo, 10%"."""
    name = Probe.Method.ZERO_SHOT.value if percent is None else f"{percent:g}%"
    return name if image_condition == CLEAN else f"{image_condition}, {name}"


def already_counts(probe: Probe, digest: str, inputs: dict[str, Any]) -> bool:
    """Whether the same predictions were made before, and all of them are still the ones that are scored."""
    earlier = probe.embeddings.probes.filter(digest=digest).order_by("pk").last()
    run_tasks = RunTask.objects.filter(run__fits__probe=earlier)
    unchanged = earlier is not None and earlier.inputs in ({}, inputs)
    return unchanged and not run_tasks.exclude(pk__in=RunTask.objects.counting()).exists()


@transaction.atomic
def store_results(probe: Probe, digest: str, results: Sequence[FieldResult]) -> None:
    """All at once or not at all. Nothing is stored if the probe was cancelled or another worker has taken it over."""
    held = leases.still_held(probe).filter(state=Probe.State.RUNNING)
    if not held.update(state=Probe.State.DONE, digest=digest, finished_at=timezone.now()):
        return
    embeddings, tasks = probe.embeddings, list(dict.fromkeys(result.dataset.task for result in results))
    # Locked, so that a case is erased either before this or with its responses.
    included = Item.objects.included(embeddings.study).filter(task__in=tasks)
    list(Case.objects.filter(pk__in=included.values("case")).select_for_update(no_key=True).order_by("pk").values("pk"))
    present = set(included.values_list("pk", flat=True))
    for percent in dict.fromkeys(result.percent for result in results):
        own = [result for result in results if result.percent == percent]
        run = embeddings.study.runs.create(
            model=model_for(embeddings),
            condition=condition_name(embeddings.condition, percent),
            repeats=max(result.repeat for result in own),
            state=Run.State.FINISHED,
            started_by=probe.started_by,
            started_at=probe.created_at,
            finished_at=timezone.now(),
        )
        RunTask.objects.bulk_create(RunTask(run=run, task=task, prompt=_description(probe, percent)) for task in tasks)
        Fit.objects.bulk_create(_fit(probe, run, result) for result in own)
        draws = defaultdict(list)
        for result in own:
            draws[result.dataset.task, result.repeat].append(result)
        for fields in draws.values():
            made = (response for response in _responses(run, fields) if response.item_id in present)
            Response.objects.bulk_create(made, _BATCH)
    freeze(tasks)
    audit.record(embeddings.study, None, "probe.finished", probe, encoder=str(embeddings))
    tasks_changed(embeddings.study, tasks, Change.RESPONSES)


def _description(probe: Probe, percent: float | None) -> str:
    if percent is None:
        return "Zero-shot: the cosine similarity of each case to each label’s description."
    seeded = "" if percent == 100 else f", drawn from seed {probe.seed}"
    return f"A linear probe on frozen embeddings, fitted on {percent:g}% of the training split{seeded}."


def _fit(probe: Probe, run: Run, result: FieldResult) -> Fit:
    prediction = result.prediction
    thresholds = _by_label(result.target.names, prediction.thresholds)
    first_case = _by_label(result.target.names, prediction.probabilities[0])
    return Fit(
        probe=probe,
        run=run,
        field=result.target.field,
        repeat=result.repeat,
        percent=result.percent,
        training_cases=result.training_cases,
        validation_cases=len(result.target.validation.cases),
        c=prediction.c,
        thresholds={name: threshold for name, threshold in thresholds.items() if threshold is not None},
        undefined=[name for name, probability in first_case.items() if probability is None],
    )


def _responses(run: Run, fields: list[FieldResult]) -> Iterator[Response]:
    """A field that the encoder cannot answer is missing, not wrong. A label that it cannot has no probability."""
    dataset = fields[0].dataset
    answered = [result for result in fields if not np.isnan(result.prediction.probabilities[0]).all()]
    slugs = [result.target.field.slug for result in answered]
    missing = [field.slug for field in dataset.task.field_list if field.slug not in slugs]
    for row, item in enumerate(dataset.test_items):
        response = Response(
            run=run, item_id=item, repeat=fields[0].repeat, status=Response.Status.ANSWERED, missing=missing
        )
        for slug, result in zip(slugs, answered, strict=True):
            probabilities = result.prediction.probabilities[row]
            response.probabilities[slug] = _by_label(result.target.names, probabilities)
            response.values[slug] = _decide(result, probabilities)
        yield response


def _decide(result: FieldResult, probabilities: Floats) -> str | list[str]:
    names = result.target.names
    if result.target.field.kind == Kind.CHOICE:
        return names[int(np.nanargmax(probabilities))]
    thresholds = result.prediction.thresholds
    chosen = probabilities >= np.where(np.isnan(thresholds), DEFAULT_THRESHOLD, thresholds)
    return [names[n] for n in np.flatnonzero(chosen).tolist()]


def _by_label(names: list[str], numbers: Floats) -> dict[str, float | None]:
    return {name: None if math.isnan(number) else number for name, number in zip(names, numbers.tolist(), strict=True)}
