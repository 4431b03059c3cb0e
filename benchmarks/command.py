"""Running the real `ecgreview` command on a scratch home."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COMMAND = (sys.executable, "-c", "from ecgreview.cli.main import main; main()")


def environment_for(home: Path) -> dict[str, str]:
    return os.environ | {"ECGREVIEW_HOME": str(home), "DATABASE_URL": "", "REDIS_URL": ""}


@contextmanager
def demo(home: Path) -> Iterator[str]:
    """A running demo's address."""
    command = [*COMMAND, "demo", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, env=environment_for(home), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield next(word for word in process.stdout.readline().split() if word.startswith("http://"))
        finally:
            process.terminate()
