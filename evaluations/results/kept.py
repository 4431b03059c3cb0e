"""Each task's share of the work, kept so that a new grade costs only the task that it belongs to."""

import pickle
from collections.abc import Callable
from typing import TypeVar

from evaluations.results.evidence import Evidence, Replies
from evaluations.results.store import store

T = TypeVar("T")

# Smaller tasks are soon scored, and their exact tests are bulky.
FEWEST_REPLIES = 500


def kept_for_task(evidence: Evidence, replies: Replies, compute: Callable[[Evidence, Replies], T]) -> T:
    """All models are kept together: the labels in a mean, and the pace of grading, depend on all of them."""
    fingerprint = evidence.fingerprint
    if fingerprint is None or len(evidence.tasks) == 1 or len(replies.rows) < FEWEST_REPLIES:
        return compute(evidence, replies)
    digest = fingerprint.of_tasks[replies.task.pk].encode()
    slot = f"{fingerprint.era}:{compute.__qualname__}:{replies.task.pk}:{evidence.scope.query}"
    kept = store().get(evidence.study.pk, slot)
    if kept and kept.startswith(digest):
        value: T = pickle.loads(kept.removeprefix(digest))
    else:
        value = compute(evidence, replies)
        store().put(evidence.study.pk, slot, digest + pickle.dumps(value))
    return value
