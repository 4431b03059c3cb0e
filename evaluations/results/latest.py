"""A study's scores and comparisons, as pages and reports ask for them."""

from dataclasses import dataclass

from annotations.studies.models import Study, Task
from evaluations.results.comparisons import Comparison, compute_comparisons
from evaluations.results.derived import Latest, derived
from evaluations.results.evidence import Evidence
from evaluations.results.scope import EVERYTHING, Scope
from evaluations.results.scores import Score, compute_scores


@dataclass(frozen=True)
class Results:
    tasks: list[Task]
    """Those that some model was asked."""
    scores: list[Score]
    comparisons: list[Comparison]
    has_references: bool


def results_of(study: Study, scope: Scope = EVERYTHING) -> Latest[Results]:
    return derived(study, scope, compute_results)


def compute_results(evidence: Evidence) -> Results:
    return Results(
        [replies.task for replies in evidence.tasks],
        compute_scores(evidence),
        compute_comparisons(evidence),
        any(question.truth or question.points for question in evidence.questions.by_item.values()),
    )
