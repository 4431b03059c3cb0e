import gc
import hashlib
import os
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import stderr
from ecgreview.installation import home_folder, prepare, start

app = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@app.command()
def demo(
    port: Port = 8000,
    browser: Annotated[bool, typer.Option(help="Open the demo in the browser.")] = True,
    data: Annotated[
        Path | None, typer.Option(metavar="PTBXL_FOLDER", help="Take the ECGs from a copy of PTB-XL.")
    ] = None,
) -> None:
    """Open a populated, simulated study on this computer only."""
    _use_demo_home(data)
    gc.disable()  # Collecting garbage would take a tenth of the first start.
    start()
    from ecgreview.demo.population import create_tables, populate

    create_tables()
    prepare()
    from ecgreview import server

    listener = server.listen("127.0.0.1", port)
    with server.working():
        populate(data, stderr.print)
        gc.enable()
        print(f"The demo is ready at {server.address_of(listener)}/ (Ctrl+C stops it)", flush=True)
        if browser:
            webbrowser.open(server.address_of(listener))
        server.serve(listener)


@app.command()
def serve(host: str = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the site. Without REDIS_URL it is its own worker too."""
    prepare()
    from django.conf import settings
    from django.urls import reverse

    from annotations.accounts.users import issue_setup_token
    from ecgreview import logs, server

    listener = server.listen(host, port)
    address = server.address_of(listener)
    logs.announce(f"ecgreview is at {address}/ and its home is {settings.HOME}")
    if host not in ("127.0.0.1", "::1", *settings.ALLOWED_HOSTS) and not settings.SITE_URL:
        logs.announce("For other computers to get in, set ECGREVIEW_URL to the address that they will use.")
    if token := issue_setup_token():
        logs.announce(f"Create the first account at {address}{reverse('account_setup', args=[token])} (it works once)")
    with server.working():
        server.serve(listener)


@app.command()
def worker(
    check: Annotated[bool, typer.Option("--check", help="Only say whether one on this machine is healthy.")] = False,
) -> None:
    """Make model calls and run imports for a site that has a broker."""
    if not os.environ.get("REDIS_URL"):
        raise Refusal("A separate worker needs REDIS_URL. Without it, `ecgreview serve` does the work itself.")
    prepare()
    from ecgreview import logs
    from ecgreview.celery import work
    from ecgreview.operations.presence import check_worker

    if check:
        check_worker()
        return
    if sys.platform != "win32":
        os.nice(10)  # People who wait for a page come first.
    logs.take_over()
    logs.announce("The worker has started.")
    raise typer.Exit(work())


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False)
def manage(context: typer.Context) -> None:
    """Run one of Django's management commands, such as `changepassword EMAIL`."""
    prepare()
    from django.core.management import execute_from_command_line

    execute_from_command_line(["ecgreview manage", *context.args])


def _use_demo_home(data: Path | None) -> None:
    """Point this process at the demo's own home, away from any real database, broker or address."""
    name = "demo"
    if data:
        if not (data / "ptbxl_database.csv").is_file():
            raise Refusal(f"{data} is not a copy of PTB-XL: it has no ptbxl_database.csv.")
        name += "-" + hashlib.sha256(os.fsencode(data.resolve())).hexdigest()[:8]
    os.environ.update(ECGREVIEW_HOME=str(home_folder() / name), ECGREVIEW_DEMO="true")
    for variable in ("DATABASE_URL", "REDIS_URL", "ECGREVIEW_URL", "ECGREVIEW_ALLOWED_HOSTS", "ECGREVIEW_SECRET_KEY"):
        os.environ.pop(variable, None)
