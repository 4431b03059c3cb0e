"""Turns a file's bytes into lines of text."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path

from annotations.errors import Refusal
from annotations.tables.limits import MAX_ROW_CHARACTERS
from annotations.tables.names import clean

SAVE_AS = "Save it as “CSV UTF-8” or as an Excel workbook (.xlsx)."

# Those that spreadsheets save. With rarer ones among them, such as Mac Roman, short Western texts are misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "big5", "gb18030"),
)
_SAMPLE_LINES = 200


def detect_encoding(path: Path) -> str:
    """By the first lines that are not plain ASCII, however far down they are."""
    with path.open("rb") as file:
        lines = iter(partial(file.readline, MAX_ROW_CHARACTERS), b"")
        sample = [next(lines, b""), *islice(filterfalse(bytes.isascii, lines), _SAMPLE_LINES)]
    # A file that begins as UTF-8 is read as that, so that a later line in another encoding is refused by its number.
    with suppress(UnicodeDecodeError):
        if b"\0" not in sample[0] and b"".join(sample[:2]).decode("utf-8", "surrogatepass"):
            return "utf-8"
    import chardet

    encoding = chardet.detect(b"".join(sample), include_encodings=_ENCODINGS, no_match_encoding=None)["encoding"]
    if encoding is None:
        raise Refusal(f"This file is not a table, or its text encoding cannot be told. {SAVE_AS}")
    return encoding.lower()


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
