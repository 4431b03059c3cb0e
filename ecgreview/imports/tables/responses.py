from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.studies.models import Task
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports import cells
from ecgreview.imports.entries import Ignored, MissingOption, Stored, Upload, try_each
from ecgreview.imports.mapping import ColumnMapping
from ecgreview.imports.tables.clinicians import Author, AuthorColumns, GroupWriter, author_roles
from ecgreview.imports.tables.fields import Probabilities
from ecgreview.imports.tables.table import AnswerTable, Conflict, Record
from evaluations.llm.endings import FAILURES, FINISHES
from evaluations.llm.messages import Finish
from evaluations.results.exports.replies import CALL_COLUMNS, FINISH_REASON, INFERRED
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
    author: Author | None = None
    """For a clinician's answer, whose `model` is blank."""

    @property
    def comes_last(self) -> bool:
        return bool(self.author and self.author.adviser)

    def joined(self, other: Self) -> Self:
        if self.author and other.author and (column := self.author.contradiction(other.author)):
            raise Conflict(column)
        if column := contradiction(self.response, other.response):
            raise Conflict(column)
        return replace(self, response=completed(self.response, other.response))

    @classmethod
    def store_all(cls, additions: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        """Models' replies first, because clinicians may have been advised by them."""
        replies, answers = [each for each in additions if not each.author], [each for each in additions if each.author]
        replied = iter(cls._store_replies(replies, upload) if replies else ())
        answered = iter(cls._store_answers(answers, upload) if answers else ())
        return [next(answered if each.author else replied) for each in additions]

    @classmethod
    def _store_replies(cls, additions: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        items, models = [each.response.item for each in additions], [each.model for each in additions]
        writer = ResponseWriter(upload.study, items, models, upload.actor)
        results = try_each(
            additions, lambda one: Stored(writer.add(one.response, one.model, one.condition), one.warnings)
        )
        writer.write()
        for task, model in writer.displaced:
            upload.warn(f"For the task {task.slug}, this import counts in place of the earlier run of {model}.")
        return results

    @classmethod
    def _store_answers(cls, additions: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        advisers = {each.author.adviser for each in additions if each.author}
        writer = GroupWriter(upload, [each.response.item for each in additions], advisers)
        results = try_each(
            additions, lambda one: Stored(bool(one.author and writer.add(one.response, one.author, one.condition)))
        )
        writer.write()
        return results


class ResponseTable(AnswerTable[ResponseRecord]):
    noun = "response"
    own_columns = RESPONSE_COLUMNS | {
        "status": "Status",
        "raw_text": "Raw reply",
        _MISSING: "Fields that are missing",
        FINISH_REASON: "How the reply ended",
        INFERRED: "Fields read from prose",
        "probabilities": "Probabilities",
        **dict.fromkeys(CALL_COLUMNS, "Left out"),
    }
    conflict_advice = "Number them in a repeat column, or remove one. A clinician answers an item once."

    def __init__(self, upload: Upload, mapping: ColumnMapping) -> None:
        super().__init__(upload, mapping)
        self._authors = AuthorColumns(self.table, upload)
        self._columns |= self._authors.meanings
        if self._authors.lacking and not (upload.options.model or self.table.has("model")):
            raise MissingOption(
                "model",
                f"The table has no {self._authors.lacking} column, which clinicians’ answers need. Add one. "
                "If these are a model’s replies, add a model column, or name it with --model.",
            )
        if not self._authors.meanings:
            self.require_name("model", upload.options.model)
        self._probabilities = Probabilities(self.table)

    def optional_columns(self) -> dict[str, str]:
        return author_roles(self.upload)

    def identity(self, row: Row, item: Item) -> Hashable:
        if author := self._authors.read(row):
            self.check_spelling("group", author.group)
            self.check_spelling("person", author.person)
            return fold(author.group), fold(author.person), author.assisted
        return self._model(row).casefold(), condition_of(row).casefold(), cells.repeat(row)

    def expected_columns(self, task: Task) -> list[str]:
        return [*super().expected_columns(task), "text"]

    def content_columns(self, item: Item) -> dict[str, str]:
        text = self._text_column(item)
        return super().content_columns(item) | ({text: "Raw reply"} if text else {})

    def read(self, row: Row, item: Item) -> ResponseRecord:
        author = self._authors.read(row)
        response = Response(item=item, repeat=1 if author else cells.repeat(row), text=row[self._text_column(item)])
        status = cells.word(row, "status", Status)
        for columns in self.fields(item):
            # What a model was once recorded to say stands, however implausible.
            value = columns.value(row, bounded=not status)
            labels, probabilities = self._probabilities.read(row, columns)
            if value is None:
                value = labels
            if value is not None:
                response.values[columns.field.slug] = value
            if probabilities:
                response.probabilities[columns.field.slug] = probabilities
        response.probabilities |= self._probabilities.listed(row, self.fields(item))
        ending, warnings = self._ending(row, item), []
        if ending in FINISHES:
            response.finish = FINISHES[ending]
        elif ending in FAILURES and not (status or response.values or response.probabilities):
            status = Status.FAILED
            warnings.append(f"Its {FINISH_REASON} is the provider's failure, so it is missing and is not scored.")
        elif ending:
            warnings.append(f"Its {FINISH_REASON} is not complete, cut_off or refused, and was left out.")
        if status and any(columns.meanings for columns in self.fields(item)):
            self._restore(row, response, status)
        else:
            self._parse(response, status)
        self._mark_inferred(row, response)
        if author and response.status in Response.MISSING:
            raise Ignored("It gives no answer.")
        if author:
            return ResponseRecord(response, "", condition_of(row), author=author)
        return ResponseRecord(response, self._model(row), condition_of(row), tuple(warnings))

    def _ending(self, row: Row, item: Item) -> str:
        is_field = any(FINISH_REASON in each.meanings for each in self.fields(item))
        return "" if is_field or cells.is_absent(row[FINISH_REASON]) else "_".join(row[FINISH_REASON].lower().split())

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
        elif response.text or status or response.finish in (Finish.CUT_OFF, Finish.REFUSED):
            finish = Finish.CUT_OFF if status == Status.CUT_OFF else Finish(response.finish or Finish.COMPLETE)
            read_reply(response, response.text, finish)
            if finish == Finish.CUT_OFF and (given or response.values):
                response.finish = finish  # Its status will be answered, and graders must still be told.
            response.values |= given
            response.inferred = [slug for slug in response.inferred if slug not in given]
            if given or status == Status.CUT_OFF or finish == Finish.REFUSED:
                response.parser_version = None  # The row says more than its text, so re-parsing must leave it alone.
        else:
            response.status = Status.FAILED
            response.missing = [field.slug for field in response.item.task.field_list if field.slug not in given]
        if response.values:
            response.status = Status.ANSWERED

    def _mark_inferred(self, row: Row, response: Response) -> None:
        if cells.is_absent(row[INFERRED]) or any(INFERRED in each.meanings for each in self.fields(response.item)):
            return
        listed = set(filter(None, map(fold, [*row[INFERRED].split(";"), *response.inferred])))
        closed = [field.slug for field in response.item.task.field_list if not field.is_text]
        response.inferred = [slug for slug in closed if slug in response.values and fold(slug) in listed]
        if len(response.inferred) < len(listed):
            raise row.refuse(INFERRED, "it may name only options and numbers that this row answers. Correct it.")

    def _model(self, row: Row) -> str:
        return self.name(row, "model", self.upload.options.model)

    def _text_column(self, item: Item) -> str:
        """The column of raw replies, or "". A field may have taken the usual name."""
        taken = {column for columns in self.fields(item) for column in columns.meanings}
        free = {fold(column): column for column in self.table.columns if column not in taken}
        return free.get(fold("raw_text")) or free.get("text", "")
