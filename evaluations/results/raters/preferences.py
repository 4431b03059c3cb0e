"""Models in the order of graders' preferences."""

from collections import defaultdict
from dataclasses import dataclass

from evaluations.results.evidence import Entrant, Evidence
from evaluations.results.raters.grades import text_grades
from evaluations.results.raters.ratings import rate, votes_of
from evaluations.stats.bradley_terry import ranks
from evaluations.stats.intervals import Interval


@dataclass(frozen=True)
class Placing:
    entrant: Entrant
    rank: int | None
    """None in a group where some model has no interval."""
    rating: float
    interval: Interval | None
    cases: int


@dataclass(frozen=True)
class Preferences:
    groups: list[list[Placing]]
    """Each with its best first."""
    duels: dict[tuple[Entrant, Entrant], tuple[float, int]]
    """The first's share of wins, with ties as halves, and on how many items the two met."""
    ties: float
    both_poor: float


def preferences(evidence: Evidence, task: str = "") -> Preferences | None:
    """From one fit to all the votes of a task, or with no slug of every task. None if there are none."""
    votes = [vote for grades in text_grades(evidence, task) for vote in votes_of(grades)]
    if not votes:
        return None
    groups = []
    for group in rate(votes, evidence.weights):
        intervals = [rated.interval for rated in group if rated.interval]
        places = ranks(intervals) if len(intervals) == len(group) else [None] * len(group)
        placings = [
            Placing(rated.entrant, place, float(rated.estimate.draws[0]), rated.interval, rated.cases)
            for rated, place in zip(group, places, strict=True)
        ]
        groups.append(sorted(placings, key=lambda placing: -round(placing.rating, 6)))
    won: dict[tuple[Entrant, Entrant], float] = defaultdict(float)
    for vote in votes:
        won[vote.first, vote.second] += vote.share * vote.outcome
        won[vote.second, vote.first] += vote.share * (1 - vote.outcome)
    met = {(a, b): wins + won[b, a] for (a, b), wins in won.items()}
    duels = {pair: (wins / met[pair], round(met[pair])) for pair, wins in won.items()}
    total, ties = sum(vote.share for vote in votes), [vote for vote in votes if vote.outcome == 0.5]
    shares = (sum(vote.share for vote in kind) / total for kind in (ties, [tie for tie in ties if tie.both_poor]))
    return Preferences(groups, duels, *shares)
