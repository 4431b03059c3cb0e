"""What a reader of the results must be told before they quote them."""

from collections import Counter
from dataclasses import dataclass

from annotations.studies.models import Study
from evaluations.results.evidence import OUTSTANDING, Status
from evaluations.results.glossary import in_words
from evaluations.results.latest import Results
from evaluations.results.measures import Source
from evaluations.results.pages.filters import Filters
from evaluations.results.scores import SCORE
from evaluations.runs.models import RunTask
from evaluations.stats.intervals import FEW_PATIENTS, TOO_FEW_PATIENTS


@dataclass(frozen=True)
class Caveats:
    outdated: list[RunTask]
    lacks_references: bool
    outstanding: str
    """The answers and grades that are still missing, in words."""
    fewest_patients: int
    """Behind any task's score."""

    few, too_few = FEW_PATIENTS, TOO_FEW_PATIENTS


def caveats_of(study: Study, results: Results | None, filters: Filters, task: str) -> Caveats:
    outdated = RunTask.objects.counting().outdated().filter(run__study=study).select_related("task", "run__model")
    sources = (Source.REFERENCE, filters.source)
    scores = [
        score
        for score in (results.scores if results else ())
        if (key := score.key).metric == SCORE and key.task and key.source in sources and filters.shows(key.entrant)
    ]
    scores = [score for score in scores if task in ("", score.key.task)]
    statuses: Counter[Status] = sum((Counter(score.counts.statuses) for score in scores), Counter())
    return Caveats(
        [each for each in outdated if task in ("", each.task.slug)],
        bool(results and results.tasks and not results.has_references),
        in_words(statuses, OUTSTANDING),
        min((score.counts.patients for score in scores if score.value is not None), default=FEW_PATIENTS),
    )
