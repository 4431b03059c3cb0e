"""Bradley-Terry ratings from the ranks that graders gave the responses on their screen."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf
from typing import NamedTuple

import numpy as np

from annotations.studies.models import Field
from evaluations.results.evidence import NON_ANSWERS, Entrant, Evidence, Replies
from evaluations.results.raters.grades import Earned, Grades
from evaluations.stats import bradley_terry
from evaluations.stats.estimates import Estimate
from evaluations.stats.intervals import Interval, Intervals
from evaluations.stats.samples import Floats

RATING = "rating"
_POOR = 50


class Vote(NamedTuple):
    """Two models' replies to one item, as one grader placed them. On each item a pair's shares add up to 1."""

    first: Entrant
    second: Entrant
    patient: int
    case: int
    outcome: float
    """1 if the first was preferred, 0 if the second, and a half for a tie."""
    both_poor: bool
    share: float


class _Placed(NamedTuple):
    row: int
    rank: float
    poor: bool


@dataclass(frozen=True)
class Rated:
    entrant: Entrant
    estimate: Estimate
    interval: Interval | None
    cases: int


def votes_of(replies: Replies, field: Field) -> tuple[list[Vote], list[int]]:
    """The blind preferences, and the replies that they are among."""
    votes: list[Vote] = []
    rows: set[int] = set()
    for rankings in _rankings(replies, field):
        pairs = [
            (replies.rows[a.row], replies.rows[b.row], a, b)
            for ranking in rankings
            for a, b in combinations(sorted(ranking), 2)
            if replies.rows[a.row].entrant != replies.rows[b.row].entrant
        ]
        met = Counter((ours.entrant, theirs.entrant) for ours, theirs, *_ in pairs)
        for ours, theirs, a, b in pairs:
            pair, asked = (ours.entrant, theirs.entrant), ours.question
            outcome = 0.5 if a.rank == b.rank else float(a.rank < b.rank)
            votes.append(Vote(*pair, asked.patient, asked.case, outcome, a.poor and b.poor, 1 / met[pair]))
            rows.update((a.row, b.row))
    return votes, sorted(rows)


def rate(votes: Sequence[Vote], weights: Floats) -> list[list[Rated]]:
    """The groups of models that comparisons link. Ratings mean nothing from one group to another."""
    if not votes:
        return []
    entrants = sorted({vote.first for vote in votes} | {vote.second for vote in votes})
    number = {entrant: n for n, entrant in enumerate(entrants)}
    first, second, patient, case = np.array([(number[v.first], number[v.second], v.patient, v.case) for v in votes]).T
    outcome, share = np.array([(vote.outcome, vote.share) for vote in votes]).T
    shares = np.append(outcome * share, (1 - outcome) * share)
    wins = bradley_terry.Wins(np.tile(patient, 2), np.append(first, second), np.append(second, first), shares)

    def rated(n: int, estimate: Estimate) -> Rated:
        own = (first == n) | (second == n)
        interval = estimate.interval(Intervals.CLUSTERED, len(np.unique(patient[own])))
        return Rated(entrants[n], estimate, interval, len(np.unique(case[own])))

    return [
        list(map(rated, group, bradley_terry.ratings(wins, group, weights)))
        for group in bradley_terry.groups(wins, len(entrants))
    ]


def remark(groups: list[list[Rated]], group: list[Rated]) -> str:
    """What must be known to read a rating of this group."""
    method = f"Bradley-Terry, centred on {bradley_terry.CENTRE}, with a ridge penalty of {bradley_terry.RIDGE}."
    if len(groups) == 1:
        return method
    names = ", ".join(f"{rated.entrant.model} ({rated.entrant.condition})" for rated in group)
    return f"{method} Comparable only among: {names}."


def all_votes(evidence: Evidence, task: str) -> list[Vote]:
    """Of one task, or with no slug of them all."""
    tasks = [replies for replies in evidence.tasks if task in ("", replies.task.slug)]
    fields = [(replies, field) for replies in tasks for field in replies.task.field_list if field.is_text]
    return [vote for replies, field in fields for vote in votes_of(replies, field)[0]]


def _rankings(replies: Replies, field: Field) -> Iterator[list[list[_Placed]]]:
    """Item by item. A rank holds only among the replies of one sheet, or of one grader in an imported table.

    Non-answers reach no sheet. They come last in every ranking of their item, or refusing would raise a rating.
    """
    if not any(grading.rank for reply in replies.rows for grading in reply.gradings):
        return
    grades = Grades(replies, field)
    rankings: dict[int, dict[object, list[_Placed]]] = defaultdict(lambda: defaultdict(list))
    poor = (grades.values[:, Earned.QUALITY] < _POOR).tolist()
    for n in np.flatnonzero(grades.independent & grades.counting[grades.row]).tolist():
        grading, row = grades.gradings[n], int(grades.row[n])
        if grading.rank:
            ranking = rankings[replies.rows[row].question.number][grading.grader, grading.sheet]
            ranking.append(_Placed(row, grading.rank, poor[n]))
    for row in np.flatnonzero(np.isin(grades.status, NON_ANSWERS)).tolist():
        for ranking in rankings.get(replies.rows[row].question.number, {}).values():
            ranking.append(_Placed(row, inf, poor=True))
    yield from (list(of_item.values()) for of_item in rankings.values())
