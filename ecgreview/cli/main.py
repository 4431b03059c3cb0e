import sys
from importlib.metadata import version
from typing import Annotated

import typer

from annotations.errors import Refusal, StoreUnavailable
from ecgreview.cli import backup, ecg, encoders, export, imports, models, protocol, runs, servers, study
from ecgreview.cli.console import stderr

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (servers, study, protocol, imports, models, runs, encoders, export, ecg, backup):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("ecgreview"))
        raise typer.Exit


@app.callback()
def _describe(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Evaluate language models in cardiology. Data is kept in ECGREVIEW_HOME."""


def main() -> None:
    try:
        app(prog_name="ecgreview")
    except (Refusal, StoreUnavailable) as error:
        stderr.print(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        stderr.print(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(1)
    except Exception as error:
        from annotations.work.outages import outage_of

        if not (outage := outage_of(error)):
            raise
        stderr.print(f"Error: {outage.advice}")
        sys.exit(1)
