"""What every command shares. Commands import Django's models inside their bodies, after `prepare()`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ecgreview.installation import prepare

if TYPE_CHECKING:
    from annotations.studies.models import Study

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="The study's short name.")]

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def open_study(slug: str) -> "Study":
    prepare()
    from annotations.studies.design import find_study

    return find_study(slug)


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on stderr, and the function that moves it to (done, total)."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=stderr, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def working(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """`progress`, for a command that does a job itself. Meanwhile the administrator's page lists it."""
    from annotations.work.models import Worker
    from annotations.work.workers import beating

    with beating(Worker.Kind.COMMAND), progress(title) as show:
        yield show
