import errno
import os
import secrets
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, stderr

app = typer.Typer()

_TABLES = "scores, leaderboard, comparisons, agreement, cases, references, reads, responses, grades or audit."
_OTHER_FORMATS = {".xlsx", ".xls", ".json", ".jsonl", ".tsv"}


@app.command()
def export(
    study: StudyName,
    table: Annotated[str, typer.Argument(metavar="TABLE", help=_TABLES)],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file, not standard output.")
    ] = None,
    intervals: Annotated[
        Literal["clustered", "pooled"], typer.Option(help="Pooled intervals treat every response as independent.")
    ] = "clustered",
    excel: Annotated[bool, typer.Option("--excel", help="Mark the file as UTF-8 in the way Excel needs.")] = False,
) -> None:
    """Write one of a study's tables as CSV."""
    if output and output.suffix.lower() in _OTHER_FORMATS:
        raise Refusal(
            f"Tables are written as CSV, so name the file {output.stem}.csv. Add --excel to open it in Excel."
        )
    opened = open_study(study)
    from evaluations.results.exports.tables import export_table, find_export
    from evaluations.stats.intervals import Intervals

    chunks = export_table(opened, find_export(table), None, Intervals(intervals), excel)
    if output is None or str(output) == "-":
        _print(chunks)
        return
    try:
        _save(chunks, output)
    except OSError as error:
        raise Refusal(f"{output} cannot be written: {error.strerror}.") from None
    stderr.print(f"Wrote {output}.")


def _print(chunks: Iterable[bytes]) -> None:
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is how Windows reports a closed pipe.
            raise
        # The reader, such as `head`, has had enough. Python flushes again on exit, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _save(chunks: Iterable[bytes], path: Path) -> None:
    """A file appears whole or not at all. A device or pipe cannot be replaced, so it is written directly."""
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.touch(path.stat().st_mode if path.exists() else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            file.writelines(chunks)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
