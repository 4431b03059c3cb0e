from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.studies.models import Task
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports import cells
from ecgreview.imports.entries import Stored, Upload, try_each
from ecgreview.imports.tables.answers import AnswerTable
from ecgreview.imports.tables.fields import Probabilities
from ecgreview.imports.tables.table import Conflict, Record
from evaluations.llm.messages import Finish
from evaluations.results.exports.replies import CALL_COLUMNS
from evaluations.runs.imported import ResponseWriter, completed, contradiction
from evaluations.runs.models import CLEAN, Response
from evaluations.runs.replies import read_reply

Status = Response.Status

RESPONSE_COLUMNS = {"model": "Model", "condition": "Condition", "repeat": "Repeat"}
_MISSING = "missing_fields"


def condition_of(row: Row) -> str:
    return CLEAN if cells.is_absent(row["condition"]) else " ".join(row["condition"].split())


@dataclass(frozen=True)
class ResponseRecord(Record):
    response: Response
    model: str
    condition: str
    warnings: tuple[str, ...] = ()

    def joined(self, other: Self) -> Self:
        if column := contradiction(self.response, other.response):
            raise Conflict(column)
        return replace(self, response=completed(self.response, other.response))

    @classmethod
    def store_all(cls, additions: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        items, models = [each.response.item for each in additions], [each.model for each in additions]
        writer = ResponseWriter(upload.study, items, models, upload.actor)
        results = try_each(
            additions, lambda one: Stored(writer.add(one.response, one.model, one.condition), one.warnings)
        )
        writer.write()
        for task, model in writer.displaced:
            upload.warn(f"For the task {task.slug}, this import counts in place of the earlier run of {model}.")
        return results


class ResponseTable(AnswerTable[ResponseRecord]):
    noun = "response"
    own_columns = RESPONSE_COLUMNS | {
        "status": "Status",
        "raw_text": "Raw reply",
        _MISSING: "Fields that are missing",
        "probabilities": "Probabilities",
        **dict.fromkeys(CALL_COLUMNS, "Left out"),
    }
    conflict_advice = "Number them in a repeat column, or remove one."

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self.require_name("model", upload.options.model)
        self._probabilities = Probabilities(self.table)

    def identity(self, row: Row, item: Item) -> Hashable:
        return self._model(row).casefold(), condition_of(row).casefold(), cells.repeat(row)

    def expected_columns(self, task: Task) -> list[str]:
        return [*super().expected_columns(task), "text"]

    def content_columns(self, item: Item) -> dict[str, str]:
        text = self._text_column(item)
        return super().content_columns(item) | ({text: "Raw reply"} if text else {})

    def read(self, row: Row, item: Item) -> ResponseRecord:
        response = Response(item=item, repeat=cells.repeat(row), text=row[self._text_column(item)])
        status = cells.word(row, "status", Status)
        for columns in self.fields(item):
            # What a model was once recorded to say stands, however implausible.
            value, by_option = columns.value(row, bounded=not status), self._probabilities.read(row, columns)
            if value is None:
                value = by_option.labels
            if value is not None:
                response.values[columns.field.slug] = value
            if by_option.probabilities:
                response.probabilities[columns.field.slug] = by_option.probabilities
        response.probabilities |= self._probabilities.listed(row, self.fields(item))
        if status and any(columns.meanings for columns in self.fields(item)):
            self._restore(row, response, status)
        else:
            self._parse(response, status)
        return ResponseRecord(response, self._model(row), condition_of(row))

    def _restore(self, row: Row, response: Response, status: Status) -> None:
        """Take a row with a status and fields as it stands. A blank field was not parsed, unless listed as missing."""
        if (status == Status.ANSWERED) != bool(response.values):
            but = "the row has answers" if response.values else "every field is blank"
            raise row.refuse("status", f"it is {status}, but {but}. Correct it, or leave it blank.")
        fields = self.fields(response.item)
        listed = set(filter(None, map(fold, "" if cells.is_absent(row[_MISSING]) else row[_MISSING].split(";"))))
        blank = [columns for columns in fields if columns.field.slug not in response.values]
        if listed - {fold(columns.field.slug) for columns in blank}:
            raise row.refuse(_MISSING, "it may name only the task's fields that are blank in this row. Correct it.")
        response.status = status
        response.missing = [c.field.slug for c in blank if fold(c.field.slug) in listed or not c.meanings]

    def _parse(self, response: Response, status: Status | None) -> None:
        """Read the raw reply, if there is one. A field's own cell comes before what is read there."""
        given = response.values
        if status and status not in (Status.ANSWERED, Status.CUT_OFF):
            response.status = status
        elif response.text or status:
            read_reply(response, response.text, Finish.CUT_OFF if status == Status.CUT_OFF else Finish.COMPLETE)
            response.values |= given
            if given or status == Status.CUT_OFF:
                response.parser_version = None  # The row says more than its text, so re-parsing must leave it alone.
        else:
            response.status = Status.FAILED
            response.missing = [field.slug for field in response.item.task.field_list if field.slug not in given]
        if response.values:
            response.status = Status.ANSWERED

    def _model(self, row: Row) -> str:
        return self.name(row, "model", self.upload.options.model)

    def _text_column(self, item: Item) -> str:
        """The column of raw replies, or "". A field may have taken the usual name."""
        taken = {column for columns in self.fields(item) for column in columns.meanings}
        free = {fold(column): column for column in self.table.columns if column not in taken}
        return free.get(fold("raw_text")) or free.get("text", "")
