"""People's grades of a random sample and a judge's of all, combined by prediction-powered inference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaluations.grading.models import Grade
from evaluations.results.measures import Figure, Measure
from evaluations.results.raters.grades import Grades
from evaluations.stats.comparisons import Difference
from evaluations.stats.prediction_powered import FEWEST_GRADED, Powered, paired
from evaluations.stats.samples import Bools, Floats, Sample

IMPORTED = "Takes the imported grades to be a random sample."
UNLIKE = "The judge scores people’s sample unlike the rest, so it may not be random."


@dataclass(frozen=True)
class CombinedMeasure(Measure):
    """Its sample has two columns: people's values and the judge's."""

    imported: bool = False
    averaged: bool = True
    """Whether it enters a mean over fields or tasks. Only then does it need the bootstrap's draws."""

    def figures(self, sample: Sample, weights: Floats) -> list[Figure]:
        powered = Powered.of(sample)
        graded = f"People graded {powered.graded} of the judge’s {powered.judged} patients at random and blind"
        notes = [f"{graded}; {FEWEST_GRADED} are needed."]
        if powered.graded >= FEWEST_GRADED:
            notes = [f"{graded}.", *[IMPORTED] * self.imported, *[UNLIKE] * powered.looks_picked]
        used = sample.used & np.isin(sample.patient, powered.patient)
        figures = super().figures(sample, weights if self.averaged else weights[:, :1])
        return [replace(figure, used=used, note=" ".join(notes)) for figure in figures]

    def own_difference(self, first: Sample, second: Sample, weights: Floats) -> Difference:
        powered = paired(first, second)
        estimate = powered.estimate(weights)
        return Difference(estimate, None if estimate.value is None else powered.p, powered.patient)


def random_sample(grades: Grades) -> Sequence[Bools]:
    """The grades that may correct a judge, in order of precedence.

    A response is in the sample when the queue brought it to someone who was blind. A senior's blind word on it then
    stands, but does not bring a response into the sample: those that reach a senior are not a random share.
    """
    drawn = grades.independent & ~_ahead_of_the_queue(grades)
    settled = grades.of_source(Grade.Source.ADJUDICATED) & grades.blind & grades.rows_with(drawn)[grades.row]
    return settled, drawn


def _ahead_of_the_queue(grades: Grades) -> Bools:
    """Grades that a model's replies took over from identical ones, on cases that its own grading has not reached.

    Until its other replies there are graded too, they are a sample of only the replies that agree with another.
    """
    inherited = np.array([grading.inherited for grading in grades.gradings], bool)
    if not inherited.any():
        return inherited
    human = grades.of_source(Grade.Source.HUMAN)
    lot = np.array([reply.question.lot for reply in grades.replies.rows])
    handed, waiting = grades.rows_with(human & ~inherited), grades.counting & ~grades.rows_with(human)
    ahead = np.zeros(len(lot), bool)
    for rows in grades.replies.rows_of.values():
        if waiting[rows].any():
            ahead[rows] = lot[rows] > lot[rows[handed[rows]]].max(initial=lot[rows[waiting[rows]]].min())
    return np.asarray(inherited & ahead[grades.row])
