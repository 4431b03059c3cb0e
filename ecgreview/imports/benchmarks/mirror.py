"""Fetching files from a PhysioNet project or a copy of it, checked against its SHA256SUMS.txt."""

import hashlib
import re
import time
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

import httpx2

from annotations.errors import Refusal

_CHECKSUMS = "SHA256SUMS.txt"
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{64}) [ *]?(?:\./)?(\S.*?)\s*$", re.MULTILINE)
_PAUSES_S = (0, 0.25, 1)  # Before each attempt.
_AGAIN = "Run the command again to carry on."


class _Setback(Refusal):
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
            except _Setback as error:
                setback = error
        else:
            raise setback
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
                    raise _Setback(f"The server answered {reply.status_code} for {name}. {_AGAIN}")
        except httpx2.HTTPError as error:
            raise _Setback(f"The connection broke during {name} ({error}). {_AGAIN}") from None
        if not self._is_whole(name, partial):
            partial.unlink(missing_ok=True)
            raise _Setback(f"{name} does not match its checksum and was discarded. {_AGAIN}")

    def _is_whole(self, name: str, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self._digests[name]
