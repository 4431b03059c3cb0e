"""Agreement among readers and among graders, from what they submitted blind and before any adjudication."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from annotations.studies.models import Field
from evaluations.results.coverage import distinct
from evaluations.results.evidence import Evidence
from evaluations.results.measures import Figure, Labels, apply
from evaluations.results.raters.panels import Panel, panels_of
from evaluations.stats.agreement import cohen_kappa, one_way_icc, panel_kappas, two_way_icc
from evaluations.stats.estimates import Figures, Formula
from evaluations.stats.intervals import TOO_FEW_PATIENTS, Interval, Intervals
from evaluations.stats.means import limits_of_agreement
from evaluations.stats.samples import Floats, Sample
from evaluations.stats.verdicts import raw_agreement

EVERYONE = ("", "")
NO_INTERVAL = f"No interval: it needs {TOO_FEW_PATIENTS} patients, who do not all give the same value."


@dataclass(frozen=True)
class Agreement:
    field: Field
    label: str
    raters: tuple[str, str]
    """Blank for the whole panel."""
    metric: str
    value: float | None
    interval: Interval | None
    cases: int
    subjects: int
    """Items for readers; for graders, key points of responses, or responses."""
    note: str
    given: dict[str, int] | None
    """How often the panel chose each option or verdict. None for numbers."""


def compute_agreement(evidence: Evidence) -> list[Agreement]:
    return [agreement for panel in panels_of(evidence) for agreement in _agreements(panel, evidence)]


def _agreements(panel: Panel, evidence: Evidence) -> Iterator[Agreement]:
    case = np.array([question.case for question in panel.questions], np.intp)
    labels = None
    if panel.names:
        cases, cells = np.tile(case, len(panel.raters)), np.vstack([*panel.cells])
        labels = Labels.of(panel.names, cases, cells, evidence.min_support)
    for raters, formula, sample in _samples(panel):
        for figure in apply(formula, sample, evidence.weights, labels):
            subjects = sample.item[figure.used]
            interval = figure.estimate.interval(Intervals.CLUSTERED, distinct(sample.patient[figure.used]))
            found = figure.estimate.value, interval, distinct(case[subjects]), distinct(subjects)
            note = _explain(figure, interval, distinct(subjects))
            yield Agreement(panel.field, figure.label, raters, figure.metric, *found, note, panel.given)


def _explain(figure: Figure, interval: Interval | None, subjects: int) -> str:
    if figure.estimate.value is not None:
        return figure.note if interval else f"{figure.note} {NO_INTERVAL}".strip()
    if figure.note and not figure.label:
        return figure.note
    if subjects < 2:
        return f"Undefined: {'only one answer' if subjects else 'nothing'} was rated by them all."
    return "Undefined: every answer is the same."


def _samples(panel: Panel) -> Iterator[tuple[tuple[str, str], Formula, Sample]]:
    """The panel, and then each pair that has a subject in common."""
    cells, subject = panel.cells, np.arange(len(panel.questions))
    patient = np.array([question.patient for question in panel.questions], np.intp)

    def crossed(raters: list[int]) -> Sample:
        values = cells[raters, :, 0].T
        return Sample.of(subject, patient, values)[~np.isnan(values.sum(axis=1))]

    everyone = list(range(len(cells)))
    stacked = Sample.of(np.tile(subject, len(cells)), np.tile(patient, len(cells)), np.vstack([*cells]))
    stacked = stacked[stacked.used]
    if panel.categories is None:
        yield EVERYONE, two_way_icc, crossed(everyone)
        yield EVERYONE, _one_way, stacked
    else:
        yield EVERYONE, partial(panel_kappas, panel.categories), stacked
    for a, b in combinations(everyone, 2):
        raters, paired = (panel.raters[a], panel.raters[b]), Sample.of(subject, patient, cells[a], cells[b])
        if not paired.used.any():
            continue
        if panel.categories is None:
            yield raters, two_way_icc, crossed([a, b])
            yield raters, limits_of_agreement, Sample.of(subject, patient, cells[a] - cells[b])[paired.used]
        else:
            yield from ((raters, formula, paired[paired.used]) for formula in (cohen_kappa, raw_agreement))


def _one_way(sample: Sample, weights: Floats) -> Figures:
    """ICC(1,1) under a name of its own. It holds where each subject has different raters, which ICC(2,1) does not."""
    figures = one_way_icc(sample, weights)
    return {("icc_one_way", None): figures.pop(("icc", None)), **figures}
