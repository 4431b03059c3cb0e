from pathlib import Path
from typing import Annotated

import typer

from ecgreview.cli.console import progress, stderr
from ecgreview.installation import prepare

app = typer.Typer()
download_commands = typer.Typer(no_args_is_help=True)
app.add_typer(download_commands, name="download", help="Download public data.")

_PHYSIONET = "https://physionet.org/files/ptb-xl/1.0.3"
_LICENCE = """\
PTB-XL is by Wagner, Strodthoff, Bousseljot, Kreiseler, Lunze, Samek and Schaeffter, and is published on PhysioNet.
Licence: CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/). Its text is saved as LICENSE.txt.
When you use it, cite Scientific Data 7:154 (2020) and PhysioNet."""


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
