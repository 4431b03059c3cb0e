"""A model's answer by majority vote over its repeats."""

from collections import Counter, defaultdict

import numpy as np

from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.results.evidence import Entrant, Replies
from evaluations.stats.samples import Bools

_Answer = frozenset[str] | None


def votes(replies: Replies, field: Field, answers: list[_Answer], voting: Bools) -> tuple[Bools, list[_Answer]]:
    """The first voting row of each model and item, and in that row the outcome. None is no answer, as a tie is."""
    ballots: dict[tuple[Entrant, int], list[int]] = defaultdict(list)
    for row in np.flatnonzero(voting).tolist():
        ballots[replies.rows[row].entrant, replies.rows[row].question.number].append(row)
    first = np.zeros(len(answers), bool)
    outcomes: list[_Answer] = [None] * len(answers)
    decide = _label_by_label if field.kind == Kind.LABELS else _commonest
    for rows in ballots.values():
        first[rows[0]], outcomes[rows[0]] = True, decide([answers[row] for row in rows])
    return first, outcomes


def mostly(replies: Replies, cells: Bools) -> Bools:
    """For each row and label, whether that cell is set in half or more of the model's repeats of the item."""
    found = np.zeros_like(cells)
    for rows in replies.rows_of.values() if cells.any() else ():
        item = replies.question_index[rows]
        times = np.zeros((item.max() + 1, cells.shape[1]))
        np.add.at(times, item, cells[rows])
        found[rows] = 2 * times[item] >= np.bincount(item)[item, np.newaxis]
    return found


def _commonest(answers: list[_Answer]) -> _Answer:
    (winner, most), *others = Counter(answers).most_common(2)
    return None if others and others[0][1] == most else winner


def _label_by_label(answers: list[_Answer]) -> _Answer:
    """A label needs more than half of the attempts, and so does answering at all."""
    given = [answer for answer in answers if answer is not None]
    counts = Counter(label for answer in given for label in answer)
    return (
        frozenset(label for label, n in counts.items() if 2 * n > len(answers))
        if 2 * len(given) > len(answers)
        else None
    )
