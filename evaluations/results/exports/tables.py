"""Every table that can be exported, and the steps that export one or all of them.

Scoring is slow to import, so only the tables that need it do so.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.http import StreamingHttpResponse
from django.template.defaultfilters import pluralize
from django.utils.http import content_disposition_header

from annotations.accounts.models import User
from annotations.cases.models import Exposure
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.writer import csv_chunks
from annotations.tables.xlsx import LONG_TEXT_COLUMNS, LONG_TEXTS, Worksheet, workbook_chunks
from evaluations.encoders.models import Fit
from evaluations.grading.models import Grade
from evaluations.results.exports import effort, records, replies
from evaluations.results.scoring.revisions import one_moment
from evaluations.results.scoring.scope import EVERYTHING, Scope
from evaluations.runs.models import Response

WORKBOOK, DICTIONARY = "workbook", "dictionary"
_ANSWERS = (Exposure.Kind.ANSWERS,)
NAMED_ANSWERS = (Exposure.Kind.ANSWERS, Exposure.Kind.MODELS)
_LONG_TEXTS = "The whole of each text that is too long for one cell. The workbook has this sheet only if there is one."
CSV = "text/csv; charset=utf-8"


def _always(study: Study) -> bool:
    return True


def _has_probes(study: Study) -> bool:
    return Fit.objects.filter(run__study=study).exists()


def _has_judge(study: Study) -> bool:
    return study.judges.exists()


def _has_grades(study: Study) -> bool:
    return Grade.objects.filter(field__task__study=study).exists()


def _has_groups(study: Study) -> bool:
    return study.groups.exists()


def _has_assistance(study: Study) -> bool:
    return study.groups.filter(arms__assisted=True).exists()


def _has_reads(study: Study) -> bool:
    from evaluations.results.scoring.agreement import blind_reads

    return blind_reads(study).exists()


@dataclass(frozen=True)
class Export:
    name: str
    holds: str
    list_rows: Callable[..., records.Contents] | None = None
    """For records, which no subgroup narrows. `SCORE_TABLES` computes every table of results under a scope."""
    reveals: Collection[Exposure.Kind] = ()
    applies: Callable[[Study], bool] = _always
    by_split: bool = False
    """Records of the test cases, unless the scope has another split."""

    def file_name(self, study: Study, scope: Scope) -> str:
        of_records = Scope(split=scope.split) if self.by_split else EVERYTHING
        return (of_records if self.list_rows else scope).file_name(f"{study.slug}-{self.name}", "csv")

    def sheet(self, study: Study, scope: Scope) -> Worksheet:
        if self.name == DICTIONARY:
            return dictionary_of(study, _sheets(study, scope))
        if self.list_rows:
            contents = self.list_rows(study, split=scope.split) if self.by_split else self.list_rows(study)
            return marked(study, Worksheet(self.name, *contents))
        from evaluations.results.exports.scores import SCORE_TABLES

        sheet = Worksheet(self.name, *SCORE_TABLES[self.name](study, scope))
        narrowed = scope.selects_cases or scope.blind
        return marked(study, _with(sheet, "filter", scope.query) if narrowed and self.name != "encoder-fits" else sheet)


RESULTS = (
    Export("scores", "Every metric by model, task, field and label, with its interval and counts."),
    Export("leaderboard", "One row per model, with its score on each task and overall."),
    Export("comparisons", "Paired differences between models, with intervals and p values."),
    Export("agreement", "How well the readers, and the graders, agree with each other."),
    Export("graders", "Who graded which model, and the means of their grades.", applies=_has_grades),
    Export("judge-agreement", "The judge against people, beside people against each other.", applies=_has_judge),
    Export("reader-scores", "Readers’ blind answers against the reference, beside the models’.", applies=_has_reads),
    Export("groups", "Each group of clinicians: its people, cases and time per case.", applies=_has_groups),
    Export("assistance", "What a model’s advice did to clinicians’ answers and time.", applies=_has_assistance),
    Export("patients", "The patients’ age, sex and other characteristics, in aggregate."),
    Export("reference-findings", "How common each finding is in the references."),
    Export(
        "missed-key-points",
        "The key points that replies missed, the most missed first.",
        reveals=_ANSWERS,
        applies=_has_grades,
    ),
    Export("encoders", "Each encoder's AUROC and AUPRC by label and training fraction.", applies=_has_probes),
    Export("encoder-fits", "The settings and thresholds that each probe chose.", applies=_has_probes),
)
RECORDS = (
    # A case's id and metadata may give its answer away.
    Export("cases", "Each case and its questions, with context and metadata.", records.cases, _ANSWERS),
    Export("references", "The present reference of each item, with its key points.", records.references, _ANSWERS),
    Export("reads", "Each reader's submitted answers, and whether they were blind.", records.reads, _ANSWERS),
    Export(
        "responses",
        "Each model's replies and what was read from them.",
        replies.responses,
        NAMED_ANSWERS,
        by_split=True,
    ),
    Export(
        "grades", "Each verdict on a key point, with the grader's marks.", replies.grades, NAMED_ANSWERS, by_split=True
    ),
    Export("sample", "The items that were drawn for people to grade.", replies.sample, applies=replies.has_sample),
    Export(
        "repeat-grades",
        "Drift: grades of replies that were shown again, each beside the first. They count in no score.",
        replies.repeat_grades,
        NAMED_ANSWERS,
        applies=replies.has_repeats,
    ),
    Export(
        "drafted-points",
        "Each key point that a model proposed, with its passage and what became of it.",
        replies.drafted_points,
        _ANSWERS,
        applies=replies.has_drafted_points,
    ),
    Export("effort", "How much each person did in each role, and their hours.", effort.table, applies=effort.has_any),
    Export("audit", "Who did what and when. It holds no clinical text.", records.audit),
)
EXPORTS = {
    export.name: export
    for export in (*RESULTS, *RECORDS, Export(DICTIONARY, "What every table, column and coded value means."))
}


def find_export(name: str) -> Export:
    if name not in EXPORTS:
        raise Refusal(f"There is no table '{name}'. The tables are: {', '.join(EXPORTS)}.")
    return EXPORTS[name]


def export_table(
    study: Study, export: Export, actor: User | None, scope: Scope = EVERYTHING, excel: bool = False
) -> Iterator[bytes]:
    """The table as CSV, piece by piece. It is logged at once, because even a part of it is data that has left."""
    sheet = export.sheet(study, scope)
    audit.record(study, actor, "table.exported", study, table=export.name)
    return csv_chunks(sheet.columns, sheet.rows, excel)


def export_workbook(study: Study, actor: User | None, scope: Scope = EVERYTHING) -> Iterator[bytes]:
    """Every table, after their dictionary."""
    sheets = _sheets(study, scope)
    chunks = workbook_chunks([dictionary_of(study, sheets), *sheets])
    audit.record(study, actor, "table.exported", study, table=WORKBOOK)
    return chunks


def dictionary_of(study: Study, sheets: Sequence[Worksheet]) -> Worksheet:
    from evaluations.results.exports.dictionary import COLUMNS, describe

    own = marked(study, Worksheet(DICTIONARY, COLUMNS, ()))
    holds = {name: export.holds for name, export in EXPORTS.items()} | {LONG_TEXTS: _LONG_TEXTS}
    long_texts = [Worksheet(LONG_TEXTS, LONG_TEXT_COLUMNS, ())]
    return marked(study, Worksheet(DICTIONARY, COLUMNS, list(describe(study, [*sheets, own, *long_texts], holds))))


def _sheets(study: Study, scope: Scope) -> list[Worksheet]:
    with one_moment():
        return [export.sheet(study, scope) for export in (*RESULTS, *RECORDS) if export.applies(study)]


def marked(study: Study, sheet: Worksheet) -> Worksheet:
    return _with(sheet, "simulated", True) if study.simulated and "simulated" not in sheet.columns else sheet


def _with(sheet: Worksheet, column: str, value: object) -> Worksheet:
    """Rows that were in memory stay so, to be read more than once."""
    rows = ({**row, column: value} for row in sheet.rows)
    return Worksheet(sheet.name, [*sheet.columns, column], list(rows) if isinstance(sheet.rows, list) else rows)


def pending_warning(study: Study) -> str:
    """Blank unless a run that counts has responses still to come."""
    # An index tells whether there are any. Which of them count is told by their long rows.
    waiting = Response.objects.filter(status=Response.Status.PENDING)
    if not (pending := waiting.exists() and waiting.counting(study).count()):
        return ""
    return (
        f"{pending:,} response{pluralize(pending, ' is,s are')} still pending, and left out of the scores. "
        "A table that is taken now is interim."
    )


def attachment(chunks: Iterable[bytes], name: str, media_type: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, name)
    return StreamingHttpResponse(chunks, media_type, headers={"Content-Disposition": disposition})
