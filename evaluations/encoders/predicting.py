"""A probe's work: from embeddings and references to predictions for the test cases."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from annotations.errors import Refusal
from evaluations.encoders import numerics
from evaluations.encoders.embeddings.stored import load
from evaluations.encoders.examples import (
    Dataset,
    Examples,
    Target,
    described_fields,
    descriptions_of,
    label_fields,
    load_dataset,
)
from evaluations.encoders.models import Probe
from evaluations.encoders.numerics import Features, Labelled, Prediction
from evaluations.encoders.starting import fault_in, require_split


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
                raise Refusal(f"{dataset.task.slug} has no test case, or no label that {embeddings} has a text for.")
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
