"""Parts of the work, kept under parts of the fingerprint, so that a new grade costs only its own task."""

import pickle
from collections.abc import Callable
from typing import TypeVar

from annotations.studies.models import Study
from evaluations.results.scoring.cache import store
from evaluations.results.scoring.evidence import Evidence, Replies

T = TypeVar("T")

# Smaller tasks are soon scored, and their exact tests are bulky.
FEWEST_REPLIES = 500


def kept_for_task(evidence: Evidence, replies: Replies, compute: Callable[[Evidence, Replies], T]) -> T:
    """All models are kept together: the labels in a mean, and the pace of grading, depend on all of them."""
    fingerprint = evidence.fingerprint
    if fingerprint is None or len(evidence.tasks) == 1 or len(replies.rows) < FEWEST_REPLIES:
        return compute(evidence, replies)
    slot = f"{fingerprint.era}:{compute.__qualname__}:{replies.task.pk}:{evidence.scope.query}"
    return kept(evidence.study, slot, fingerprint.of_tasks[replies.task.pk], lambda: compute(evidence, replies))


def kept(study: Study, slot: str, digest: str, compute: Callable[[], T]) -> T:
    stored = store().get(study.pk, slot)
    if stored and stored.startswith(digest.encode()):
        value: T = pickle.loads(stored[len(digest) :])
    else:
        value = compute()
        store().put(study.pk, slot, digest.encode() + pickle.dumps(value))
    return value
