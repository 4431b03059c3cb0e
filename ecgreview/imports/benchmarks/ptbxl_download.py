"""Downloading the first records of PTB-XL into a folder that imports, checked against the project's SHA256SUMS.txt."""

import csv
import hashlib
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

import httpx2

from annotations.errors import Refusal

_TABLE = "ptbxl_database.csv"
_UNFINISHED = ".unfinished"
_RECORD = re.compile(r"records500/\d+/\d+_hr")
_CONNECTIONS = 4
_TIMEOUT_S = 60

Rows = list[list[str]]

_CHECKSUMS = "SHA256SUMS.txt"
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{64}) [ *]?(?:\./)?(\S.*?)\s*$", re.MULTILINE)
_PAUSES_S = (0, 0.25, 1)  # Before each attempt.
_AGAIN = "Run the command again to carry on."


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


class _Retryable(Refusal):
    """Another attempt may succeed."""


class Mirror:
    def __init__(self, client: httpx2.Client, address: str) -> None:
        self._client = client
        self._address = address.rstrip("/")
        try:
            reply = client.get(f"{self._address}/{_CHECKSUMS}")
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
            raise Refusal(f"“{address}” is not a web address; give one that starts with https://.") from None
        except httpx2.HTTPError as error:
            raise Refusal(f"{address} cannot be reached ({error}); check the connection.") from None
        self._digests: dict[str, str] = {name: digest for digest, name in _CHECKSUM_LINE.findall(reply.text)}
        if not reply.is_success or not self._digests:
            raise Refusal(f"{address} gave no {_CHECKSUMS} (status {reply.status_code}); check the address.")

    def fetch(self, name: str, target: Path, partial: Path) -> None:
        """Bring the file to `target`, unless it is there. What has arrived so far is kept in `partial`."""
        if name not in self._digests:
            raise Refusal(f"{_CHECKSUMS} does not list {name}, so it cannot be checked; check the address.")
        if self._is_whole(name, target):
            return
        for pause in _PAUSES_S:
            time.sleep(pause)
            try:
                self._complete(name, partial)
                break
            except _Retryable as error:
                failure = error
        else:
            raise failure
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(target)

    def _complete(self, name: str, partial: Path) -> None:
        start = partial.stat().st_size if partial.exists() else 0
        # A range counts bytes as they are sent, so they must not be compressed.
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        try:
            with self._client.stream("GET", f"{self._address}/{quote(name)}", headers=headers) as reply:
                if reply.is_success:
                    with partial.open("ab" if reply.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                        file.writelines(reply.iter_bytes())
                elif reply.status_code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # Nothing was left to send.
                    raise _Retryable(f"The server answered {reply.status_code} for {name}. {_AGAIN}")
        except httpx2.HTTPError as error:
            raise _Retryable(f"The connection broke during {name} ({error}). {_AGAIN}") from None
        if not self._is_whole(name, partial):
            partial.unlink(missing_ok=True)
            raise _Retryable(f"{name} does not match its checksum and was discarded. {_AGAIN}")

    def _is_whole(self, name: str, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self._digests[name]
