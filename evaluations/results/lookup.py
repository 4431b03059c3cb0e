"""Looking scores up by where they lie, for pages, figures and the report."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.ranking import Placing
from evaluations.results.scoring.scores import SCORE, Key, Score

K = TypeVar("K")
V = TypeVar("V")
Scores = dict[Entrant, Score]


class ScoreAddress(NamedTuple):
    """Where a score lies, for any model. A blank part is the mean over it."""

    task: str = ""
    field: str = ""
    label: str = ""
    metric: str = SCORE
    source: str = Source.REFERENCE
    dimension: str = ""
    """Only for a mean over a dimension's tasks."""


class ScoreIndex:
    def __init__(self, scores: Iterable[Score], placings: Iterable[Placing] = ()) -> None:
        self._placings = {placing.key: placing for placing in placings}
        self.found: dict[ScoreAddress, Scores] = {}
        for score in scores:
            self.found.setdefault(address_of(score.key), {})[score.key.entrant] = score

    def at(self, place: ScoreAddress) -> Scores:
        return self.found.get(place, {})

    def graded(self, place: ScoreAddress, source: str) -> Scores:
        """With this source's grades, or else of closed fields alone."""
        return self.at(place._replace(source=source)) or self.at(place._replace(source=Source.REFERENCE))

    def placings(self, scores: Scores) -> dict[Entrant, Placing]:
        return {entrant: self._placings[score.key] for entrant, score in scores.items()}


def address_of(key: Key) -> ScoreAddress:
    return ScoreAddress(key.task, key.field, key.label, key.metric, key.source, "" if key.task else key.dimension)


def any_value(scores: Iterable[Score | None]) -> bool:
    return any(score and score.value is not None for score in scores)


def grouped(found: Iterable[V], key: Callable[[V], K]) -> defaultdict[K, list[V]]:
    """In the order in which the keys first occur."""
    groups = defaultdict(list)
    for each in found:
        groups[key(each)].append(each)
    return groups
