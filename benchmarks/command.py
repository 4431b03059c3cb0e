"""Running the real `ecgreview` command on a scratch home."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

COMMAND = (sys.executable, "-c", "from ecgreview.cli.main import main; main()")


def environment_for(home: Path) -> dict[str, str]:
    return os.environ | {"ECGREVIEW_HOME": str(home), "DATABASE_URL": "", "REDIS_URL": ""}


def demo(home: Path) -> AbstractContextManager[str]:
    return serving(home, ("demo", "--no-browser"))


@contextmanager
def serving(home: Path, arguments: Sequence[str] = ("serve",)) -> Iterator[str]:
    """A running site's address."""
    command = [*COMMAND, *arguments, "--port", "0"]
    with subprocess.Popen(command, env=environment_for(home), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield next(word for word in process.stdout.readline().split() if word.startswith("http://"))
        finally:
            process.terminate()
