"""Every table that can be exported, and the step that exports one."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from annotations.accounts.models import User
from annotations.cases.models import Exposure
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.writer import csv_chunks
from evaluations.results.exports import records, replies
from evaluations.stats.intervals import Intervals

_ANSWERS = (Exposure.Kind.ANSWERS,)
_NAMED_ANSWERS = (Exposure.Kind.ANSWERS, Exposure.Kind.MODELS)


@dataclass(frozen=True)
class Export:
    name: str
    holds: str
    list_records: Callable[[Study], records.Contents] | None = None
    """None for a table of scores, which `SCORE_TABLES` computes."""
    reveals: Collection[Exposure.Kind] = ()

    def contents(self, study: Study, intervals: Intervals) -> records.Contents:
        if self.list_records:
            return self.list_records(study)
        from evaluations.results.tables import SCORE_TABLES

        return SCORE_TABLES[self.name](study, intervals)


EXPORTS = {
    export.name: export
    for export in (
        Export("scores", "Every metric by model, task, field and label, with its interval and counts."),
        Export("leaderboard", "One row per model, with its score on each task and overall."),
        Export("comparisons", "Paired differences between models, with intervals and p values."),
        Export("agreement", "How well the readers agree with each other."),
        # A case's id and metadata may give its answer away.
        Export("cases", "Each case and its questions, with context and metadata.", records.cases, _ANSWERS),
        Export("references", "The present reference of each item, with its key points.", records.references, _ANSWERS),
        Export("reads", "Each reader's submitted answers, and whether they were blind.", records.reads, _ANSWERS),
        Export("responses", "Each model's replies and what was read from them.", replies.responses, _NAMED_ANSWERS),
        Export("grades", "Each verdict on a key point, with the grader's marks.", replies.grades, _NAMED_ANSWERS),
        Export("audit", "Who did what and when. It holds no clinical text.", records.audit),
    )
}


def find_export(name: str) -> Export:
    if name not in EXPORTS:
        raise Refusal(f"There is no table '{name}'. The tables are: {', '.join(EXPORTS)}.")
    return EXPORTS[name]


def export_table(
    study: Study, export: Export, actor: User | None, intervals: Intervals = Intervals.CLUSTERED, excel: bool = False
) -> Iterator[bytes]:
    """The table as CSV, piece by piece. It is logged at once, because even a part of it is data that has left."""
    columns, rows = export.contents(study, intervals)
    if study.simulated and "simulated" not in columns:
        columns, rows = [*columns, "simulated"], ({**row, "simulated": True} for row in rows)
    audit.record(study, actor, "table.exported", study, table=export.name)
    return csv_chunks(columns, rows, excel)
