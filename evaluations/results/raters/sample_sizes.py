"""How much more people must grade for a combined interval of a chosen width."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from annotations.studies.models import Field
from evaluations.results.evidence import Entrant, Evidence, Status
from evaluations.results.measures import Source
from evaluations.results.plans import plan_task
from evaluations.stats.prediction_powered import Powered


@dataclass(frozen=True)
class Standing:
    """Of one model's primary metric on one text field."""

    field: Field
    entrant: Entrant
    powered: Powered
    texts_left: int
    """Of the patients that the judge has graded and people have not."""

    def texts_for(self, patients: int) -> int:
        return ceil(patients * self.texts_left / max(self.powered.judged - self.powered.graded, 1))


def standings(evidence: Evidence) -> list[Standing]:
    found = []
    for replies in evidence.tasks:
        if not any(field.is_text for field in replies.task.field_list):
            continue
        primaries = [each for each in plan_task(evidence, replies).primaries if each.source == Source.COMBINED]
        for measure in (measure for primary in primaries for measure in primary.measures):
            for entrant, rows in replies.rows_of.items():
                powered = Powered.of(measure.sample[rows])
                left = np.isin(replies.patient[rows], powered.patient[~powered.sampled])
                texts = int((left & (measure.status[rows] == Status.ANSWERED)).sum())
                found.append(Standing(measure.field, entrant, powered, texts))
    return found
