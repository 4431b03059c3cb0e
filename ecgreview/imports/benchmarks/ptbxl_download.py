"""Downloading the first records of PTB-XL into a folder that imports."""

import csv
import re
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2

from annotations.errors import Refusal
from ecgreview.imports.benchmarks.mirror import Mirror

_TABLE = "ptbxl_database.csv"
_UNFINISHED = ".unfinished"
_RECORD = re.compile(r"records500/\d+/\d+_hr")
_CONNECTIONS = 4
_TIMEOUT_S = 60

Rows = list[list[str]]


def download(address: str, folder: Path, limit: int | None, advance: Callable[[int, int], None]) -> int:
    """Fetch `limit` records at 500 Hz, beside any that the folder has, and return how many it then holds."""
    unfinished = folder / _UNFINISHED
    with httpx2.Client(timeout=_TIMEOUT_S, follow_redirects=True) as client:
        mirror = Mirror(client, address)
        unfinished.mkdir(parents=True, exist_ok=True)

        def fetch(name: str, into: Path = folder) -> None:
            mirror.fetch(name, into / name, unfinished / f"{Path(name).name}.part")

        fetch(_TABLE, unfinished)
        header, *published = _read(unfinished / _TABLE)
        wanted = {tuple(row) for row in (*published[:limit], *_already_listed(folder, header, published))}
        rows = [row for row in published if tuple(row) in wanted]
        fetch("LICENSE.txt")
        fetch("scp_statements.csv")
        names = [name for row in rows for name in _files(dict(zip(header, row, strict=False)))]
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            for done, _ in enumerate(pool.map(fetch, names), 1):
                advance(done // 2, len(rows))

    # The table is written last, so that it never lists a record that is not there.
    with (unfinished / "listed.part").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    Path(file.name).replace(folder / _TABLE)
    shutil.rmtree(unfinished)
    return len(rows)


def _already_listed(folder: Path, header: list[str], published: Rows) -> Rows:
    if not (folder / _TABLE).exists():
        return []
    present = _read(folder / _TABLE)
    if not set(map(tuple, present)) <= {tuple(row) for row in (header, *published)}:
        shutil.rmtree(folder / _UNFINISHED)
        raise Refusal(
            f"{folder / _TABLE} was edited or is of another release, and would be lost; choose another folder."
        )
    return present[1:]


def _files(row: dict[str, str]) -> tuple[str, str]:
    record = row.get("filename_hr", "")
    if not _RECORD.fullmatch(record):
        raise Refusal(f"The server's {_TABLE} names the record “{record}”, which is not PTB-XL's; check the address.")
    return f"{record}.hea", f"{record}.dat"


def _read(path: Path) -> Rows:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return [row for row in csv.reader(file) if row]
