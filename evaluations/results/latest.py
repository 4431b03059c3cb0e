"""Each study's last scores, kept for as long as everything that they were made from stays the same."""

import hashlib
import pickle

from annotations.studies.models import Study
from evaluations.results.evidence import Evidence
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
