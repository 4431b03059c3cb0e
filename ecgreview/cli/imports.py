from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, stderr, working
from ecgreview.cli.ecg import Leads, Rate, Unit, hints_from

if TYPE_CHECKING:
    from ecgreview.imports.models import Batch

app = typer.Typer()
import_commands = typer.Typer(no_args_is_help=True)
app.add_typer(import_commands, name="import", help="Bring cases, references, reads, responses or grades into a study.")

Table = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx, JSON or JSON Lines table.")]
Task = Annotated[str | None, typer.Option(help="The task, for a table with no such column.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write what became of each file and row, as CSV.")]

_MOST_LINES = 50


@import_commands.command()
def cases(
    study: StudyName,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="An ECG, a picture, a table, a folder or a zip.")],
    task: Annotated[
        list[str] | None, typer.Option(help="Give items of this task only. One that a benchmark offers is added.")
    ] = None,
    rate: Rate = None,
    unit: Unit = None,
    leads: Leads = None,
    per_page: Annotated[bool, typer.Option("--per-page", help="Make a case of each page of a PDF or TIFF.")] = False,
    seed: Annotated[int, typer.Option(help="For the options that a benchmark's questions draw at random.")] = 0,
    report: Report = None,
) -> None:
    """Import ECGs, pictures, a table of cases or a public benchmark. Importing again duplicates nothing."""
    hints = hints_from(rate, unit, leads)
    _import(study, "cases", path, report, tasks=tuple(task or ()), hints=hints, case_per_page=per_page, seed=seed)


@import_commands.command()
def references(study: StudyName, file: Table, task: Task = None, report: Report = None) -> None:
    """Import agreed answers."""
    _import(study, "references", file, report, tasks=(task,) if task else ())


@import_commands.command()
def reads(
    study: StudyName,
    file: Table,
    task: Task = None,
    reader: Annotated[str, typer.Option(metavar="NAME", help="The reader, for a table with no such column.")] = "",
    report: Report = None,
) -> None:
    """Import readers' answers."""
    _import(study, "reads", file, report, tasks=(task,) if task else (), reader=reader)


@import_commands.command()
def responses(
    study: StudyName,
    file: Table,
    task: Task = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="The model, for a table with no such column.")] = "",
    report: Report = None,
) -> None:
    """Import a model's answers."""
    _import(study, "responses", file, report, tasks=(task,) if task else (), model=model)


@import_commands.command()
def grades(study: StudyName, file: Table, task: Task = None, report: Report = None) -> None:
    """Import grades of responses."""
    _import(study, "grades", file, report, tasks=(task,) if task else ())


def _import(slug: str, kind: str, path: Path, report: Path | None, **options: Any) -> None:
    study = open_study(slug)
    from ecgreview.imports.entries import Options
    from ecgreview.imports.local import import_path
    from ecgreview.imports.report import report_csv

    if report and report.resolve() == path.resolve():
        raise Refusal("The report would replace the file being imported; give it another name.")
    with working(f"Importing {kind}") as advance:
        batch = import_path(study, kind, path, Options(**options), advance)
    rejected = _summarise(batch)
    if report:
        with report.open("wb") as file:
            file.writelines(report_csv(batch))
    if batch.state != batch.State.DONE:
        raise Refusal(batch.error or "The import was stopped.")
    if rejected:
        raise Refusal(
            f"{rejected:,} of {batch.done:,} could not be imported, for the reasons above. The rest are kept."
        )


def _summarise(batch: "Batch") -> int:
    """Print warnings, rejections and counts, and return the number of rejections."""
    from ecgreview.imports.models import Outcome

    counts = batch.counts()
    for warning in batch.warnings:
        stderr.print(f"Warning: {warning}")
    warned, rejected = batch.outcomes.exclude(warnings=""), batch.outcomes.filter(status=Outcome.Status.REJECTED)
    for outcome in warned[:_MOST_LINES]:
        stderr.print(f"Warning: {outcome.origin}: {' '.join(outcome.warnings.splitlines())}")
    if (more := warned.count() - _MOST_LINES) > 0:
        stderr.print(f"{more:,} more have warnings. --report FILE, or the study's Import page, lists them all.")
    for outcome in rejected.iterator():
        stderr.print(f"Rejected: {outcome.message}")
    if rejected.filter(reason__startswith="The file does not state its").exists():
        stderr.print("What files do not state is given with --rate, --unit and --leads.")
    tally = ", ".join(f"{counts[status]:,} {label.lower()}" for status, label in Outcome.Status.choices)
    stderr.print(f"{batch.benchmark or batch.get_kind_display()}: {tally}.")
    return counts[Outcome.Status.REJECTED]
