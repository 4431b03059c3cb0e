"""The responses behind a score, and the ways to narrow them down."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from evaluations.results.behind import Contribution, behind
from evaluations.results.curves import NO_ANSWER
from evaluations.results.evidence import Evidence, Status
from evaluations.results.glossary import STATUS_WORDS
from evaluations.results.measures import ALL_LABELS, MAJORITY_VOTE, Source
from evaluations.results.scores import Key

_HITS = ("accuracy", "accuracy_answered", "accuracy" + MAJORITY_VOTE, "within_tolerance")
# One response has no value of its own in these.
_OF_LABELS = ("sensitivity", "specificity", "ppv", "npv", "balanced_accuracy", "f1", "weighted_f1", "hamming_loss")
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
    theirs = {_place(each): each for each in (_parts(evidence, rival) if rival else ())}
    replies = {
        reply.pk: reply
        for of_task in evidence.tasks
        if key.field and of_task.task.slug == key.task
        for reply in of_task.rows
    }
    found = []
    for part in _parts(evidence, key):
        choice, reply = None, replies.get(part.response) if part.counted else None
        if reply and isinstance(truth := reply.question.truth.get(part.field), str):
            choice = truth, reply.values[part.field] if part.status == Status.ANSWERED else NO_ANSWER
        found.append(Entry(part, choice, theirs.get(_place(part))))
    return found


def _parts(evidence: Evidence, key: Key) -> list[Contribution]:
    """Behind a mean over labels, each response is shown as right or wrong as a whole."""
    # A rating is fitted to all the preferences at once, so it opens the graded texts.
    parts = behind(evidence, key._replace(metric="key_point_recall") if key.metric == "rating" else key)
    bare = {n for n, part in enumerate(parts) if part.metric.removesuffix(ALL_LABELS) in _OF_LABELS}
    if key.label or not bare:
        return parts
    exact = {
        _place(each): each.value for each in behind(evidence, key._replace(metric="accuracy", source=Source.REFERENCE))
    }
    return [
        part._replace(metric="accuracy", value=exact.get(_place(part))) if n in bare else part
        for n, part in enumerate(parts)
    ]


def _place(part: Contribution) -> tuple[int, int, str]:
    return part.item, part.repeat, part.field


def tally(found: list[Entry]) -> dict[str, int]:
    """The outcomes that occur, in the order of `OUTCOMES`."""
    counts = Counter(outcome for entry in found for outcome in entry.outcomes)
    return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}
