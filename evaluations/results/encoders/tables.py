"""The encoders' tables as they are exported. Their paired differences are in `comparisons`."""

from collections.abc import Iterable, Mapping

from annotations.studies.models import Study
from evaluations.results.derived import derived_now
from evaluations.results.encoders.board import AREAS, MEANS, Board, entries_by_field
from evaluations.results.latest import compute_results
from evaluations.results.scope import EVERYTHING

Table = tuple[list[str], Iterable[Mapping[str, object]]]

_PLACE = ["model", "condition", "training_percent", "task", "field"]


def areas(study: Study) -> Table:
    """A blank label is a mean over labels. `against_random` is about the task's score, and stands on those rows."""
    columns = [*_PLACE, "label", "metric", "value", "ci_low", "ci_high", "prevalence", "n_positive", "n_cases"]
    columns += ["n_patients", "n_draws", "against_random", "note"]
    rows = []
    for field, entries in entries_by_field(study).items():
        board = Board(field, entries, derived_now(study, EVERYTHING, compute_results))
        support = {option.value: board.support(option.value) for option in field.options if not option.retired}
        wanted = [("", metric) for metric in MEANS] + [(label, metric) for label in support for metric in AREAS]
        for entry in entries:
            floors = [pair for pair in board.pairs if pair.first is entry and pair.against_floor]
            verdicts = "; ".join(f"{pair.second.entrant.model}: {pair.verdict}" for pair in floors)
            for label, metric in wanted:
                score = board.score(entry, metric, label)
                limits = score.interval if score else None
                positives, cases = support.get(label, (None, score.counts.cases if score else 0))
                cells = (
                    *(*entry.entrant, entry.percent, field.task.slug, field.slug, label, metric),
                    *(score and score.value, limits and limits.low, limits and limits.high),
                    *(positives / cases if positives is not None and cases else None, positives, cases),
                    score and score.counts.patients,
                    sum(label not in fit.undefined for fit in entry.fits),
                    "" if label else verdicts,
                    entry.why_undefined(label) or (score and score.note),
                )
                rows.append(dict(zip(columns, cells, strict=True)))
    return columns, rows


def fits(study: Study) -> Table:
    """What validation chose, with a row for each draw and label. A blank threshold is 0.5."""
    columns = [*_PLACE, "repeat", "seed", "n_training", "n_validation", "c", "label", "predicted", "threshold"]
    rows = [
        (
            *(*entry.entrant, entry.percent, field.task.slug, field.slug, fit.repeat),
            fit.probe.seed + fit.repeat - 1 if entry.percent not in (None, 100) else None,
            *(fit.training_cases, fit.validation_cases, fit.c),
            *(option.value, option.value not in fit.undefined, fit.thresholds.get(option.value)),
        )
        for field, entries in entries_by_field(study).items()
        for entry in entries
        for fit in entry.fits
        for option in field.options
        if not option.retired
    ]
    return columns, [dict(zip(columns, row, strict=True)) for row in rows]
