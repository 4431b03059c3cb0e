"""The one shape of table that these pages share, and their choice of task."""

from dataclasses import dataclass
from typing import NamedTuple

from django.http import Http404

from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Task
from evaluations.results.glossary import Term
from evaluations.results.grids import Cell
from evaluations.results.pages.frame import Link, ResultsRequest
from evaluations.results.scoring.evidence import Entrant
from evaluations.runs.models import CLEAN
from evaluations.stats.intervals import FEW_PATIENTS


class Line(NamedTuple):
    name: str
    cells: list[Cell]
    basis: str = ""
    """What its figures rest on."""
    detail: str = ""
    url: str = ""
    minor: bool = False
    """A yardstick for the line above it."""
    cases: int | None = None

    @property
    def is_thin(self) -> bool:
        return self.cases is not None and self.cases < FEW_PATIENTS


@dataclass(frozen=True)
class Table:
    head: str
    columns: list[Term]
    lines: list[Line]
    title: str = ""

    @property
    def warning(self) -> str:
        thin = any(line.is_thin for line in self.lines)
        return f"Few: on under {FEW_PATIENTS} cases, an interval may be too narrow." if thin else ""


def name_of(entrant: Entrant) -> str:
    return entrant.model if entrant.condition in ("", CLEAN) else f"{entrant.model} ({entrant.condition})"


def title_of(field: Field) -> str:
    return field.name if field.name == field.task.name else f"{field.task.name}: {field.name}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def choose_task(request: ResultsRequest) -> tuple[Task | None, list[Link]]:
    """The task that the address names, or a study's only one with text, and links to the others."""
    tasks, slug = list(request.study.tasks.filter(fields__kind=Kind.TEXT).distinct()), request.GET.get("task", "")
    chosen = next((task for task in tasks if task.slug == slug or len(tasks) == 1), None)
    if slug and not (chosen and chosen.slug == slug):
        raise Http404
    links = [Link(task.name, request.frame.here(task=task.slug), task == chosen) for task in tasks]
    return chosen, [Link("All tasks", request.frame.here(task=""), not chosen), *links] if len(tasks) > 1 else []
