"""Models ranked by their overall score within each condition, each with its scores per dimension and task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from evaluations.results.evidence import Entrant
from evaluations.results.measures import Source
from evaluations.results.scores import ITEM_WEIGHTED, SCORE, Score
from evaluations.runs.models import CLEAN


@dataclass(frozen=True)
class Standing:
    entrant: Entrant
    rank: int | None
    overall: Score | None
    item_weighted: Score | None
    dimensions: dict[str, Score]
    tasks: dict[str, Score]


def leaderboards(scores: Sequence[Score]) -> dict[Source, list[Standing]]:
    """One for each source of overall scores, so that a judge's grades are never ranked against people's."""
    sources = dict.fromkeys(score.key.source for score in scores if not (score.key.task or score.key.dimension))
    return {source: _standings(scores, source) for source in sources or [Source.REFERENCE] if scores}


def ranks(scores: Mapping[Entrant, Score | None]) -> dict[Entrant, int]:
    """Among the models under the same condition. One without a score has no rank."""
    # Rounded, so that equal scores share a rank even if they were summed in another order.
    values = {entrant: round(s.value, 9) for entrant, s in scores.items() if s and s.value is not None}
    return {
        entrant: 1 + sum(other.condition == entrant.condition and theirs > value for other, theirs in values.items())
        for entrant, value in values.items()
    }


def _standings(scores: Sequence[Score], source: Source) -> list[Standing]:
    graded = Source.HUMAN if source == Source.REFERENCE else source
    # Where a dimension has a score both with and without these grades, the one with them comes last and is kept.
    shown = sorted(
        (score for score in scores if score.key.metric in (SCORE, ITEM_WEIGHTED)),
        key=lambda score: score.key.source == graded,
    )
    found = {
        (score.key.entrant, score.key.dimension, score.key.task, score.key.metric): score
        for score in shown
        if score.key.source in (Source.REFERENCE, graded)
    }
    entrants = sorted({score.key.entrant for score in scores})
    overall = {entrant: found.get((entrant, "", "", SCORE)) for entrant in entrants}
    rank = ranks(overall)
    standings = []
    for entrant in sorted(overall, key=lambda e: (e.condition != CLEAN, e.condition, rank.get(e, inf))):
        own = [score for score in found.values() if score.key.entrant == entrant and score.key.metric == SCORE]
        standings.append(
            Standing(
                entrant=entrant,
                rank=rank.get(entrant),
                overall=overall[entrant],
                item_weighted=found.get((entrant, "", "", ITEM_WEIGHTED)),
                dimensions={s.key.dimension: s for s in own if s.key.dimension and not s.key.task},
                tasks={s.key.task: s for s in own if s.key.task},
            )
        )
    return standings
