"""Each study's last scores, kept for as long as everything that they were made from stays the same."""

import hashlib
import pickle
from dataclasses import dataclass

from annotations.studies.models import Study, Task
from evaluations.results.comparisons import Comparison, compute_comparisons
from evaluations.results.derived import Latest, derived
from evaluations.results.evidence import Evidence
from evaluations.results.scope import EVERYTHING, Scope
from evaluations.results.scores import Score, compute_scores
from evaluations.stats.intervals import Intervals

# In this process's memory, so that scores never outlive the code that computed them.
_latest: dict[int, tuple[bytes, list[Score]]] = {}


def latest_scores(study: Study, evidence: Evidence) -> list[Score]:
    """The fingerprint is of the evidence itself, so no step that changes a row has to announce it."""
    fingerprint = hashlib.sha256(pickle.dumps(evidence)).digest()
    known, scores = _latest.get(study.pk, (b"", []))
    if known != fingerprint:
        scores = compute_scores(evidence, Intervals.CLUSTERED)
        _latest[study.pk] = fingerprint, scores
    return scores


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
        compute_scores(evidence, evidence.scope.intervals),
        compute_comparisons(evidence),
        any(question.truth or question.points for question in evidence.questions.by_item.values()),
    )
