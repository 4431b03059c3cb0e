import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django import forms
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from annotations.ecg.channels import Hints
from annotations.errors import Refusal
from annotations.studies.models import Task
from annotations.tables.names import clean
from ecgreview.imports.benchmarks.benchmark import Benchmark
from ecgreview.imports.entries import ImportOptions, TableUse
from ecgreview.imports.loose_files import MOST_PAGES_UNASKED
from ecgreview.imports.mapping import IGNORE
from ecgreview.imports.models import Batch

_PLACES = TypeAdapter(list[tuple[str, NonNegativeInt]])
_CHOICE = TypeAdapter(tuple[str] | tuple[str, str])
# Django takes 1,000 fields in one form.
_MOST_TABLES, _MOST_COLUMNS, _MOST_COLUMNS_IN_ALL, _MOST_ROLES = 30, 200, 600, 200
_HINTS = ("rate_hz", "unit", "lead_order")
_FIELDS_OF_KIND = {
    "cases": ("tasks", "offered", *_HINTS, "case_per_page", "seed"),
    "references": ("task",),
    "reads": ("task", "reader"),
    "responses": ("task", "model"),
    "grades": ("task",),
}


def places_of(text: str, count: int) -> list[tuple[str, int]]:
    """The path and offset of each piece in a request, which a form's file names cannot carry."""
    try:
        if len(places := _PLACES.validate_json(text)) == count:
            return places
    except ValidationError:
        pass
    raise Refusal("The upload was garbled on the way. Reload the page, and upload the files again.")


@dataclass(frozen=True)
class TableChoices:
    """A table in the preview. Each choice is named by the table's label, and a column's heading, as a JSON list."""

    use: TableUse
    room: int

    @property
    def name(self) -> str:
        return json.dumps([self.use.label])

    @property
    def columns(self) -> list[tuple[str, object]]:
        return [(json.dumps([self.use.label, column.heading]), column) for column in self.use.columns[: self.room]]

    @property
    def more(self) -> int:
        return max(0, len(self.use.columns) - self.room)

    @property
    def roles(self) -> list[tuple[str, str]]:
        return [*list(self.use.roles.items())[:_MOST_ROLES], (IGNORE, "Leave out")]


def table_choices(tables: Iterable[TableUse]) -> list[TableChoices]:
    """Those that are imported come first."""
    shown = sorted(tables, key=lambda table: bool(table.reason))[:_MOST_TABLES]
    return [TableChoices(table, min(_MOST_COLUMNS, _MOST_COLUMNS_IN_ALL // len(shown))) for table in shown]


class OptionsForm(forms.Form):
    tasks = forms.MultipleChoiceField(label="Tasks", required=False, widget=forms.CheckboxSelectMultiple)
    offered = forms.MultipleChoiceField(
        label="Also add, with its labels as references", required=False, widget=forms.CheckboxSelectMultiple
    )
    rate_hz = forms.FloatField(label="Sampling rate (Hz)", required=False)
    unit = forms.ChoiceField(
        required=False,
        choices=[("", "As the files say"), ("mV", "mV"), ("uV", "µV"), ("V", "V"), ("0.1mV", "0.1 mV")],
    )
    lead_order = forms.CharField(
        required=False, help_text="A name for each channel, such as I, II, V1, V2, or - to leave one out."
    )
    case_per_page = forms.CharField(
        label="A PDF or TIFF of several pages",
        required=False,
        widget=forms.Select(
            choices=[
                ("", f"One case, up to {MOST_PAGES_UNASKED} pages"),
                ("whole", "One case, however long"),
                ("on", "A case for each page"),
            ]
        ),
    )
    seed = forms.IntegerField(
        required=False, min_value=0, max_value=2**31, help_text="For the options that questions draw at random."
    )
    task = forms.ChoiceField(required=False)
    reader = forms.CharField(required=False, max_length=150, help_text="For a table with no reader column.")
    model = forms.CharField(required=False, max_length=100, help_text="For a table with no model column.")

    def __init__(self, batch: Batch, benchmark: Benchmark | None, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data)
        tasks = list(batch.study.tasks.all())
        offered = [task for task in (benchmark.offered_tasks if benchmark else ()) if task.slug not in _slugs(tasks)]
        # A benchmark's task takes no loose files, and should not be handed a table's rows unasked.
        self._tasks = [task for task in tasks if benchmark or not task.benchmark] or tasks
        self._offer("tasks", [(task.slug, task.name) for task in self._tasks])
        self._offer("offered", [(task.slug, task.name or task.slug) for task in offered])
        self._offer("task", [("", "As the table says"), *((task.slug, task.name) for task in tasks)])
        unwanted = {"offered": not offered, "tasks": not tasks, "seed": not benchmark, "case_per_page": benchmark}
        self.fields = {name: self.fields[name] for name in _FIELDS_OF_KIND[batch.kind] if not unwanted.get(name)}
        options = self._earlier = batch.options
        self.initial = {
            "tasks": options.tasks or _slugs(self._tasks),
            "offered": options.tasks,
            "task": next(iter(options.tasks), ""),
            "rate_hz": options.hints.rate_hz and f"{options.hints.rate_hz:g}",
            "unit": options.hints.unit,
            "lead_order": ", ".join(options.hints.lead_order or ()),
            "case_per_page": "on" if options.case_per_page else "whole" if options.case_per_file else "",
            **{name: getattr(options, name) for name in ("seed", "reader", "model")},
        }

    def clean(self) -> None:
        given = self.cleaned_data
        ticked, offered = given.get("tasks", []), given.get("offered", [])
        if "tasks" in self.fields and not ticked + offered:
            self.add_error("tasks", "Choose at least one task.")
        if not offered and ticked == _slugs(self._tasks):
            ticked = []  # No restriction, so a table's own task column decides.
        try:
            order = tuple(given.get("lead_order", "").replace(",", " ").split())
            hints = Hints(given.get("rate_hz"), given.get("unit") or None, order or None)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None
        pages, (tables, columns) = given.get("case_per_page", "").lower(), self._choices()
        self.options = ImportOptions(
            tasks=tuple(filter(None, (*ticked, *offered, given.get("task")))),
            hints=hints,
            case_per_page=pages not in ("", "false", "whole"),
            case_per_file=pages == "whole",
            tables=tables,
            columns=columns,
            reader=given.get("reader", ""),
            model=given.get("model", ""),
            seed=given.get("seed") or 0,
        )

    def _choices(self) -> tuple[dict[str, bool], dict[str, dict[str, str]]]:
        """What was said of tables and columns. Those that the page did not show keep their earlier choices."""
        tables = dict(self._earlier.tables)
        columns = {label: dict(roles) for label, roles in self._earlier.columns.items()}
        for name, value in self.data.items():
            with suppress(ValidationError):
                label, *heading = map(clean, _CHOICE.validate_json(name))
                if heading:
                    roles = columns.get(label, {}) | {heading[0]: clean(value)}
                    columns[label] = {column: role for column, role in roles.items() if role}
                elif value:
                    tables[label] = value == "yes"
                else:
                    tables.pop(label, None)
        return tables, {label: roles for label, roles in columns.items() if roles}

    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in (*_HINTS, "seed")]

    def further_fields(self) -> list[forms.BoundField]:
        """Those that most imports can do without."""
        return [field for field in self if field.name in (*_HINTS, "seed")]

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices


def _slugs(tasks: list[Task]) -> list[str]:
    return [task.slug for task in tasks]
