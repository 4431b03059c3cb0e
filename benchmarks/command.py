"""Running the real `ecgreview` command on a scratch home."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

COMMAND = (sys.executable, "-c", "from ecgreview.cli.main import main; main()")


def environment_for(home: Path) -> dict[str, str]:
    quiet = {"ECGREVIEW_LOG_LEVEL": "warning"}
    return os.environ | quiet | {"ECGREVIEW_HOME": str(home), "DATABASE_URL": "", "REDIS_URL": ""}


class Measured(NamedTuple):
    seconds: float
    peak_mb: float | None
    """None where the system does not report it."""
    said: str
    cpu_seconds: float | None


def measure(home: Path, arguments: Sequence[str]) -> Measured:
    """A whole command, from its start to its exit. If it fails, so does the benchmark."""
    began, peak_mb, cpu_seconds, status = time.perf_counter(), None, None, 0
    with subprocess.Popen(
        [*COMMAND, *arguments], env=environment_for(home), stderr=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        said = process.stderr.read() if process.stderr else ""
        if sys.platform != "win32":
            _, status, usage = os.wait4(process.pid, 0)
            peak_mb = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
            cpu_seconds = usage.ru_utime + usage.ru_stime
    if status or process.returncode:
        sys.exit(f"ecgreview {arguments[0]} failed:\n{said}")
    return Measured(time.perf_counter() - began, peak_mb, said, cpu_seconds)


def demo(home: Path) -> AbstractContextManager[str]:
    return serving(home, ("demo", "--no-browser"))


@contextmanager
def serving(home: Path, arguments: Sequence[str] = ("serve",)) -> Iterator[str]:
    """A running site's address."""
    with running([*COMMAND, *arguments, "--port", "0"], environment_for(home)) as output:
        yield address_in(output)


@contextmanager
def running(command: Sequence[str], environment: Mapping[str, str], log: IO[str] | None = None) -> Iterator[IO[str]]:
    """A process that goes on until it is asked to stop, and its standard output."""
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout
        finally:
            process.terminate()
            process.wait()


def address_in(output: IO[str]) -> str:
    return next(word for word in output.readline().split() if word.startswith("http://"))
