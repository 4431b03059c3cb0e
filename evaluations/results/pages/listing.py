"""The responses behind a score, and the ways to narrow them down."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from evaluations.results.behind import Contribution, behind
from evaluations.results.curves import NO_ANSWER
from evaluations.results.evidence import Evidence, Status
from evaluations.results.glossary import STATUS_WORDS
from evaluations.results.scores import Key

_HITS = ("accuracy", "accuracy_answered", "accuracy_worst_case", "accuracy_best_case", "within_tolerance")
OUTCOMES = {
    "counted": "Counted",
    "differing": "Where the two differ",
    "right": "Right",
    "wrong": "Wrong",
    "TP": "Found (TP)",
    "FP": "Wrongly given (FP)",
    "FN": "Missed (FN)",
    "TN": "Rightly absent (TN)",
    **{status.name.lower(): words.capitalize() for status, words in STATUS_WORDS.items()},
    "left_out": "Not counted",
    "all": "All",
}


@dataclass(frozen=True, slots=True)
class Entry:
    part: Contribution
    choice: tuple[str, str] | None
    """The reference and the answer, which place it in a confusion matrix."""
    rival: Contribution | None
    """The same from the model that it is compared with."""

    @property
    def outcomes(self) -> Iterator[str]:
        part = self.part
        yield from ("all", "counted" if part.counted else "left_out", part.status.name.lower())
        if part.counted and (verdict := verdict_of(part)):
            yield verdict
        if (rival := self.rival) and part.counted and rival.counted and part.value != rival.value:
            yield "differing"


def verdict_of(part: Contribution) -> str:
    """The outcome that says how it did, where there is one."""
    if part.cell or part.value is None or part.metric not in _HITS:
        return part.cell
    return "right" if part.value else "wrong"


def entries(evidence: Evidence, key: Key, rival: Key | None) -> list[Entry]:
    theirs = {(each.item, each.repeat, each.field): each for each in (behind(evidence, rival) if rival else ())}
    replies = {
        reply.pk: reply
        for of_task in evidence.tasks
        if key.field and of_task.task.slug == key.task
        for reply in of_task.rows
    }
    found = []
    for part in behind(evidence, key):
        choice, reply = None, replies.get(part.response) if part.counted else None
        if reply and isinstance(truth := reply.question.truth.get(part.field), str):
            choice = truth, reply.values[part.field] if part.status == Status.ANSWERED else NO_ANSWER
        found.append(Entry(part, choice, theirs.get((part.item, part.repeat, part.field))))
    return found


def tally(found: list[Entry]) -> dict[str, int]:
    """The outcomes that occur, in the order of `OUTCOMES`."""
    counts = Counter(outcome for entry in found for outcome in entry.outcomes)
    return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}
