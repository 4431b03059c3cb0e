from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, progress, stderr, working
from ecgreview.cli.ecg import Leads, Rate, Unit, hints_from
from ecgreview.installation import prepare

if TYPE_CHECKING:
    from ecgreview.imports.models import Batch

app = typer.Typer()
import_commands = typer.Typer(no_args_is_help=True)
app.add_typer(import_commands, name="import", help="Bring cases, references, reads, responses or grades into a study.")
download_commands = typer.Typer(no_args_is_help=True)
app.add_typer(download_commands, name="download", help="Download public data.")

Table = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx, JSON or JSON Lines table.")]
Task = Annotated[str | None, typer.Option(help="The task, for a table with no such column.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write what became of each file and row, as CSV.")]

_MOST_LINES = 50
_PHYSIONET = "https://physionet.org/files/ptb-xl/1.0.3"
_LICENCE = """\
PTB-XL is by Wagner, Strodthoff, Bousseljot, Kreiseler, Lunze, Samek and Schaeffter, and is published on PhysioNet.
Licence: CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/). Its text is saved as LICENSE.txt.
When you use it, cite Scientific Data 7:154 (2020) and PhysioNet."""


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
    from ecgreview.imports.outcomes import report_csv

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


@download_commands.command()
def ptbxl(
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N records.")] = None,
    folder: Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", file_okay=False)] = Path("ptbxl"),
    source: Annotated[str, typer.Option(metavar="URL", help="A copy of PhysioNet's folder.")] = _PHYSIONET,
) -> None:
    """Download PTB-XL at 500 Hz (about 2.6 GB in all). Run it again to resume, or to get more records."""
    prepare()
    from ecgreview.imports.benchmarks.ptbxl_download import download

    stderr.print(_LICENCE)
    with progress("Downloading") as advance:
        count = download(source, folder, limit, advance)
    stderr.print(f'{folder} holds {count:,} records. Import them with: ecgreview import cases STUDY "{folder}"')
