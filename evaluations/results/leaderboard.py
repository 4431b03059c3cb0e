"""Models ranked by their overall score within each condition, each with its scores per dimension and task."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    # Rounded, so that equal scores share a rank even if they were summed in another order.
    values = {entrant: round(s.value, 9) for entrant, s in overall.items() if s and s.value is not None}
    standings = []
    for entrant in sorted(
        overall, key=lambda e: (e.condition != CLEAN, e.condition, e not in values, -values.get(e, 0))
    ):
        rivals = [value for other, value in values.items() if other.condition == entrant.condition]
        own = [score for score in found.values() if score.key.entrant == entrant and score.key.metric == SCORE]
        standings.append(
            Standing(
                entrant=entrant,
                rank=1 + sum(value > values[entrant] for value in rivals) if entrant in values else None,
                overall=overall[entrant],
                item_weighted=found.get((entrant, "", "", ITEM_WEIGHTED)),
                dimensions={s.key.dimension: s for s in own if s.key.dimension and not s.key.task},
                tasks={s.key.task: s for s in own if s.key.task},
            )
        )
    return standings
