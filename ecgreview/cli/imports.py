import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, progress, stderr, working
from ecgreview.cli.ecg import Leads, Rate, Unit, hints_from
from ecgreview.installation import prepare

if TYPE_CHECKING:
    from ecgreview.imports.models import Batch, Outcome

app = typer.Typer()
import_commands = typer.Typer(no_args_is_help=True)
app.add_typer(import_commands, name="import", help="Bring cases, answers, grades or guidelines into a study.")
download_commands = typer.Typer(no_args_is_help=True)
app.add_typer(download_commands, name="download", help="Download public data.")

Table = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx, JSON or JSON Lines table.")]
Task = Annotated[str | None, typer.Option(help="The task, for a table with no such column.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write what became of each file and row, as CSV.")]
Sheets = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Import only this sheet of a workbook.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="HEADING=ROLE", help="Read a column as another, such as Number=case_id, or Notes=ignore."),
]

_MOST_LINES = 50
_MOST_ALIKE = 10
_ALL_LISTED = "--report FILE, or the study's Import page, lists them all."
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
    per_file: Annotated[
        bool, typer.Option("--per-file", help="Make one case of a PDF or TIFF, however many pages it has.")
    ] = False,
    seed: Annotated[int, typer.Option(help="For the options that a benchmark's questions draw at random.")] = 0,
    sheet: Sheets = None,
    column: Columns = None,
    report: Report = None,
) -> None:
    """Import ECGs, pictures, a table of cases or a public benchmark. Importing again duplicates nothing."""
    hints = hints_from(rate, unit, leads)
    _import(
        study,
        "cases",
        path,
        report,
        sheet,
        column,
        tasks=tuple(task or ()),
        hints=hints,
        case_per_page=per_page,
        case_per_file=per_file,
        seed=seed,
    )


@import_commands.command()
def references(
    study: StudyName,
    file: Table,
    task: Task = None,
    sheet: Sheets = None,
    column: Columns = None,
    report: Report = None,
) -> None:
    """Import agreed answers."""
    _import(study, "references", file, report, sheet, column, tasks=(task,) if task else ())


@import_commands.command()
def reads(
    study: StudyName,
    file: Table,
    task: Task = None,
    reader: Annotated[str, typer.Option(metavar="NAME", help="The reader, for a table with no such column.")] = "",
    sheet: Sheets = None,
    column: Columns = None,
    report: Report = None,
) -> None:
    """Import readers' answers."""
    _import(study, "reads", file, report, sheet, column, tasks=(task,) if task else (), reader=reader)


@import_commands.command()
def responses(
    study: StudyName,
    file: Table,
    task: Task = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="The model, for a table with no such column.")] = "",
    sheet: Sheets = None,
    column: Columns = None,
    report: Report = None,
) -> None:
    """Import a model's answers."""
    _import(study, "responses", file, report, sheet, column, tasks=(task,) if task else (), model=model)


@import_commands.command()
def grades(
    study: StudyName,
    file: Table,
    task: Task = None,
    sheet: Sheets = None,
    column: Columns = None,
    report: Report = None,
) -> None:
    """Import grades of responses."""
    _import(study, "grades", file, report, sheet, column, tasks=(task,) if task else ())


@import_commands.command()
def library(
    study: StudyName,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A text, Markdown or PDF file, a folder or a zip.")],
) -> None:
    """Import documents that a condition may retrieve passages from. Importing again duplicates nothing."""
    opened = open_study(study)
    from ecgreview.imports.folders import is_archive, list_files, unpack
    from evaluations.runs.library import SUFFIXES, add_document

    if not path.exists():
        raise Refusal(f"There is no file or folder called {path}; check the name.")
    kept = rejected = 0
    with TemporaryDirectory() as folder:
        if path.is_file() and is_archive(path):
            unpack(path, Path(folder, "unpacked"))
            path = Path(folder, "unpacked")
        files = {name: path / name for name in list_files(path)} if path.is_dir() else {path.name: path}
        for name, file in files.items():
            if file != path and (file.suffix.lower() not in SUFFIXES or not file.is_file()):
                stderr.print(f"Ignored: {name} is no text, Markdown or PDF file.")
                continue
            try:
                stderr.print(f"{name}: {add_document(opened, name, file, None)}.")
                kept += 1
            except Refusal as refusal:
                stderr.print(f"Rejected: {name}: {refusal}")
                rejected += 1
    if rejected:
        raise Refusal(f"{rejected:,} of {kept + rejected:,} could not be imported, for the reasons above.")
    if not kept:
        raise Refusal("There is nothing to import: no text, Markdown or PDF file was found.")


def _import(
    slug: str,
    kind: str,
    path: Path,
    report: Path | None,
    sheets: list[str] | None,
    columns: list[str] | None,
    **given: Any,
) -> None:
    study = open_study(slug)
    from ecgreview import erasure
    from ecgreview.imports.case_table import FILES_AWAITED
    from ecgreview.imports.entries import ImportOptions, roles_from
    from ecgreview.imports.outcomes import report_csv
    from ecgreview.imports.pipeline import Stopped, import_path

    if report and report.resolve() == path.resolve():
        raise Refusal("The report would replace the file being imported; give it another name.")
    options = ImportOptions(sheets=tuple(sheets or ()), columns=roles_from(columns or ()), **given)
    try:
        with working(f"Importing {kind}") as advance:
            batch = import_path(study, kind, path, options, advance)
    except Stopped as stopped:
        batch = stopped.batch
        batch.refresh_from_db()
    finally:
        erasure.sweep()  # There may be no worker to delete the files that were written and not kept.
    rejected = _summarise(batch)
    if report:
        with report.open("wb") as file:
            file.writelines(report_csv(batch))
    if batch.state != batch.State.DONE:
        raise Refusal(batch.error or "The import was stopped.")
    if rejected:
        rest = " The rest are kept." if rejected < batch.done else ""
        raise Refusal(f"{rejected:,} of {batch.done:,} could not be imported, for the reasons above.{rest}")
    if FILES_AWAITED in batch.warnings:
        raise Refusal("The cases are kept, but their files are missing. Import the files, or correct the column file.")


def _summarise(batch: "Batch") -> int:
    """Print warnings, what was not used and counts, and return the number of rejections."""
    from ecgreview.imports.models import Outcome

    counts = batch.counts()
    for warning in batch.warnings:
        stderr.print(f"Warning: {warning}")
    warned, rejected = batch.outcomes.exclude(warnings=""), batch.outcomes.filter(status=Outcome.Status.REJECTED)
    for outcome in warned[:_MOST_LINES]:
        stderr.print(f"Warning: {outcome.origin}: {' '.join(outcome.warnings.splitlines())}")
    if (more := warned.count() - _MOST_LINES) > 0:
        stderr.print(f"{more:,} more have warnings. {_ALL_LISTED}")
    for status in (Outcome.Status.IGNORED, Outcome.Status.REJECTED):
        lines = batch.outcomes.filter(status=status).only("batch", "origin", "reason")
        _list(str(status.label), lines.iterator(), counts[status])
    if rejected.filter(reason__startswith="The file does not state its").exists():
        stderr.print("What files do not state is given with --rate, --unit and --leads.")
    tally = ", ".join(f"{counts[status]:,} {label.lower()}" for status, label in Outcome.Status.choices)
    stderr.print(f"{batch.benchmark or batch.get_kind_display()}: {tally}.")
    if change := batch.change_in_cases():
        stderr.print(change)
    return counts[Outcome.Status.REJECTED]


def _list(title: str, outcomes: Iterable["Outcome"], count: int) -> None:
    """Of a long list, only the first few with each kind of reason."""
    alike: Counter[str] = Counter()
    shown = 0
    for outcome in outcomes:
        alike[kind := re.sub(r"“.*?”|\S*\d\S*", "", outcome.reason)] += 1
        if count <= _MOST_LINES or (alike[kind] <= _MOST_ALIKE and shown < _MOST_LINES):
            stderr.print(f"{title}: {outcome.message}")
            shown += 1
    if shown < count:
        reasons = "the same reasons" if shown < _MOST_LINES else "these or other reasons"
        stderr.print(f"{count - shown:,} more were {title.lower()}, for {reasons}. {_ALL_LISTED}")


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
