"""Turns a file's bytes into lines of text."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from annotations.errors import Refusal
from annotations.tables.limits import MAX_ROW_CHARACTERS
from annotations.tables.names import clean

SAVE_AS = "Save it as “CSV UTF-8” or as an Excel workbook (.xlsx)."

# Each further candidate makes the library misread more short texts in these.
_OLDER = {"cp1252": "windows-1252", "gb18030": "gb18030"}
_BEYOND_ASCII = re.compile(rb"[ -~]{0,30}[\x80-\xff]\S*")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19\x1c-\x1f]")
_SAMPLE_WORDS = 200


def detect_encoding(path: Path) -> str:
    """UTF-8, UTF-16 with a byte-order mark, Windows-1252 or GB18030. What looks like none of them is refused."""
    with path.open("rb") as file:
        header = file.readline(4096)
        if header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and header[2:4] != b"\0\0":
            return "utf-16"
        if len(_CONTROL.findall(header)) > 2 + len(header) / 100:
            raise Refusal(f"This file is not a table, or is in UTF-16 without a byte-order mark. {SAVE_AS}")
        file.seek(0)
        lines = (line for line in iter(partial(file.readline, MAX_ROW_CHARACTERS), b"") if not line.isascii())
        words = list(islice((word[0] for line in lines for word in _BEYOND_ASCII.finditer(line)), _SAMPLE_WORDS))
    # The library would pass over valid UTF-8 that is full of symbols, or read all of it otherwise for one bad byte.
    if 2 * sum(word.decode("utf-8", "ignore").encode() == word for word in words) >= len(words):
        return "utf-8"
    from charset_normalizer import from_bytes

    # The library's tests of plausibility pass anything short, so a few words are repeated.
    sample = b"\n".join(words * (_SAMPLE_WORDS // len(words)))
    match = from_bytes(
        sample, steps=1, chunk_size=len(sample), threshold=0.1, cp_isolation=[*_OLDER], preemptive_behaviour=False
    ).best()
    if match is None:
        raise Refusal(f"The text encoding of this file cannot be told. {SAVE_AS}")
    return _OLDER[match.encoding]


def read_lines(path: Path, encoding: str, limit: int = MAX_ROW_CHARACTERS) -> Iterator[str]:
    """The file's lines, cleaned, each ending in a plain line feed unless it is the last."""
    with path.open(encoding=encoding, errors="surrogatepass") as file:
        number = 0
        try:
            for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
                if len(line) > limit:
                    raise Refusal(f"Line {number} is longer than the limit of {limit:,} characters. Shorten it.")
                # Joined files carry a byte-order mark wherever one of them began, and DOS ends a file with Ctrl-Z.
                yield clean(line).lstrip("\ufeff").rstrip("\x1a")
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise Refusal(
                f"Line {number} has a character that is not {encoding.upper()}, unlike the rest of the file. {SAVE_AS}"
            ) from None
