import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, progress, stderr, working

if TYPE_CHECKING:
    from evaluations.encoders.models import EmbeddingSet

app = typer.Typer()
commands = typer.Typer(no_args_is_help=True)
app.add_typer(commands, name="embeddings", help="Import or compute what encoders make of a study's cases.")

Encoder = Annotated[str, typer.Option(metavar="NAME", help="The encoder's name in the study.")]
Condition = Annotated[str, typer.Option(metavar="NAME", help="How the images look.")]


@commands.command("import")
def import_file(
    study: StudyName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An npz, Parquet or a table, keyed by case_id.")],
    encoder: Encoder,
    condition: Condition = "clean",
    replace: Annotated[bool, typer.Option("--replace", help="Replace those of this name and condition.")] = False,
    skip_unknown: Annotated[bool, typer.Option("--skip-unknown", help="Skip ids that the study lacks.")] = False,
) -> None:
    """Import embeddings that were computed elsewhere. If any is refused, none is imported."""
    opened = open_study(study)
    from evaluations.encoders.embeddings.importing import import_embeddings

    imported = import_embeddings(opened, file, encoder, condition, None, replace=replace, skip_unknown=skip_unknown)
    _report(imported.summary, imported.warnings)


@commands.command()
def compute(
    study: StudyName,
    model: Annotated[
        str,
        typer.Argument(metavar="MODEL", help="A Hugging Face id or folder, random-encoder or random-signal-encoder."),
    ],
    condition: Condition = "clean",
    name: Annotated[str, typer.Option(help="Its name in the study. By default, the id or the folder's name.")] = "",
) -> None:
    """Compute the embeddings that are lacking. Run it again to resume, or after adding cases."""
    opened = open_study(study)
    from evaluations.encoders.embeddings.sets import coverage_of, request_embeddings

    if Path(model, "config.json").is_file():
        model = str(Path(model).resolve())
    embeddings = request_embeddings(opened, model, condition, None, name)
    _complete(embeddings)
    coverage = coverage_of(embeddings)
    _report(f"{embeddings}: {coverage.usable:,} × {embeddings.dimensions:,} values.", coverage.notes)
    if coverage.behind:
        raise typer.Exit(1)


@commands.command()
def texts(
    study: StudyName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="For each label, a description or an embedding.")],
    encoder: Encoder,
    task: Annotated[str, typer.Option(help="The task, for a file with no such column.")] = "",
) -> None:
    """Describe labels for zero-shot. A CLIP-style model encodes descriptions that come without embeddings."""
    opened = open_study(study)
    from evaluations.encoders.embeddings.stored import find_set
    from evaluations.encoders.embeddings.texts import import_texts

    embeddings = opened.embedding_sets.filter(name=encoder).order_by("pk").first() or find_set(opened, encoder)
    count, warnings = import_texts(embeddings, file, task, None)
    if embeddings.is_active:
        _complete(embeddings)
        if embeddings.error:
            raise Refusal(embeddings.error)
    _report(f"Labels imported: {count:,}.", warnings)


@commands.command()
def images(
    study: StudyName,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The zip to write.")],
    condition: Condition = "clean",
) -> None:
    """Export the rendered images, for an encoder that runs elsewhere. images.csv in the zip gives each one's case."""
    opened = open_study(study)
    from evaluations.encoders.embeddings.exporting import export_images

    with progress("Drawing") as advance:
        pieces = export_images(opened, condition, None, advance)
        with output.open("wb") as file:
            file.writelines(pieces)


@commands.command("list")
def list_sets(study: StudyName) -> None:
    """Print the study's sets of embeddings as CSV."""
    opened = open_study(study)
    from annotations.tables.writer import csv_chunks
    from evaluations.encoders.embeddings.sets import coverages

    columns = ["encoder", "condition", "source", "state", "dimensions", "cases", "labels", "weights_sha256", "notes"]
    rows = []
    for coverage in coverages(opened):
        each = coverage.embeddings
        cells = [each.name, each.condition, each.checkpoint or each.source, each.state, each.dimensions]
        cells += [
            coverage.usable,
            coverage.labels,
            each.weights_sha256,
            " ".join([each.error, *coverage.notes]).strip(),
        ]
        rows.append(dict(zip(columns, cells, strict=True)))
    sys.stdout.buffer.writelines(csv_chunks(columns, rows))


@commands.command()
def remove(study: StudyName, encoder: Encoder, condition: Condition = "clean") -> None:
    """Remove a set of embeddings."""
    opened = open_study(study)
    from evaluations.encoders.embeddings.sets import remove_set
    from evaluations.encoders.embeddings.stored import find_set

    embeddings = find_set(opened, encoder, condition)
    remove_set(embeddings, None)
    stderr.print(f"Removed {embeddings}.")


def _complete(embeddings: "EmbeddingSet") -> None:
    from evaluations.encoders.embeddings.jobs import complete

    with working(str(embeddings)) as advance:
        complete(embeddings, advance)


def _report(summary: str, warnings: list[str]) -> None:
    for warning in warnings:
        stderr.print(f"Warning: {warning}")
    stderr.print(summary)
