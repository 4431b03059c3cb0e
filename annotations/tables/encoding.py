"""Tells a text file's encoding from its bytes."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from annotations.errors import Refusal
from annotations.tables.limits import MAX_ROW_CHARACTERS, MB
from annotations.tables.names import clean

SAVE_AS = "Save it as “CSV UTF-8” or as an Excel workbook (.xlsx)."

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_SAMPLE_BYTES = 32_000
_SYMBOLS = "\xa0°µ±²³×÷–—‘’“”„…€£§·«»®©™•½¼¾¿¡ºª´№≤≥"


def _latin(letters: str) -> re.Pattern[str]:
    either = letters + letters.upper()
    return re.compile(
        rf"[^\0-\x7f{either}{_SYMBOLS}]|[^\0-\x7f]{{4,}}|(?<![ -~])[^\0-\x7f]{{2,3}}(?![A-Za-z])"
        rf"|(?<=[a-z])[{letters.upper()}](?<![A-Z])|(?<=[A-Z])[{letters.upper()}](?<![A-Z])(?=[a-z])"
        rf"|(?<=[a-z])[£¿¡³¼¾„](?=[a-z])"
    )


def _alphabet(lower: str, upper: str) -> re.Pattern[str]:
    letter = f"[{lower}{upper}]"
    return re.compile(
        rf"[^\0-\x7f{lower}{upper}{_SYMBOLS}]|(?<=[A-Za-z]){letter}|{letter}(?=[A-Za-z])"
        rf"|[{lower}]++[{upper}]++|[{upper}]{{2,}}+[{lower}]++"
    )


def _ideographs(encoding: str, *ranges: tuple[int, int]) -> re.Pattern[str]:
    """The ranges are the standard's punctuation, syllabaries and first level of common characters."""
    codes = (code.to_bytes(2) for first, last in ranges for code in range(first, last + 1))
    common = "".join(text for code in codes if len(text := code.decode(encoding, "replace")) == 1)
    return re.compile(rf"[^\0-\x7f{common}]|\ufffd|(?<=[A-Za-z])[^\0-\x7f](?=[a-z])")


def _oddities() -> dict[str, re.Pattern[str]]:
    """For each older encoding, likeliest first, what would be out of place in text that was really saved in it."""
    return {
        "windows-1252": _latin("àáâãäåæçèéêëìíîïñòóôõöøùúûüßœšž"),
        "gb18030": _ideographs("gb18030", (0xA1A1, 0xA3FE), (0xB0A1, 0xD7F9)),
        "windows-1251": _alphabet("а-яёіїєґ", "А-ЯЁІЇЄҐ"),
        "cp932": _ideographs("cp932", (0x8140, 0x8396), (0x889F, 0x9872)),
        "cp949": _ideographs("euc-kr", (0xA1A1, 0xA3FE), (0xB0A1, 0xC8FE)),
        "big5": _ideographs("big5", (0xA140, 0xC67E)),
        "windows-1254": _latin("âçğıİîöşûü"),
        "windows-1250": _latin("áâäăąćčçďđéęěíîĺľłńňóôöőřśšşťţúůüűýźżž"),
        "windows-1253": _alphabet("ά-ώ", "Ά-Ϋ"),
        "mac-roman": _latin("àáâãäåæçèéêëìíîïñòóôõöøùúûüßœ"),
        "cp850": _latin("àáâãäåæçèéêëìíîïñòóôõöøùúûüß"),
    }


def detect_encoding(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(4096)
    for bom, encoding in _BOMS.items():
        if head.startswith(bom):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > 4 * min(even, odd) + len(head) / 20:
        encoding = "utf-16-be" if even > odd else "utf-16-le"
        head = head.decode(encoding, "ignore").encode()
    else:
        encoding = ""
    if not encoding and _is_utf8(path):
        encoding, head = "utf-8", head.partition(b"\n")[0]  # Cells may hold anything, but a header does not.
    if len(_CONTROL.findall(head)) > 2 + len(head) / 100:
        raise Refusal(f"This file is not a table. {SAVE_AS}")
    return encoding or _older_encoding(path)


def read_lines(path: Path, encoding: str, limit: int = MAX_ROW_CHARACTERS) -> Iterator[str]:
    """The file's lines, cleaned, each ending in a plain line feed unless it is the last."""
    with path.open(encoding=encoding, errors="surrogatepass") as file:
        try:
            for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
                if len(line) > limit:
                    raise Refusal(f"Line {number} is longer than the limit of {limit:,} characters. Shorten it.")
                # Joined files carry a byte-order mark wherever one of them began, and DOS ends a file with Ctrl-Z.
                yield clean(line).lstrip("\ufeff").rstrip("\x1a")
        except UnicodeError:
            raise Refusal(f"Part of this file is not valid {encoding.upper()} text. {SAVE_AS}") from None


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogatepass")
    with path.open("rb") as file:
        try:
            while chunk := file.read(MB):
                decoder.decode(chunk)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return True


def _older_encoding(path: Path) -> str:
    # Most tables hold only a few accented names, too few for statistics, so spelling decides and statistics break ties.
    sample = _non_ascii_lines(path)
    oddness = {}
    for encoding, oddity in _oddities().items():
        try:
            text = sample.decode(encoding)
        except UnicodeDecodeError:
            continue
        oddness[encoding] = sum(map(len, oddity.findall(text))) / sum(not letter.isascii() for letter in text)
    least = min(oddness.values())
    if least > 0.3:
        raise Refusal(f"The text encoding of this file cannot be told. {SAVE_AS}")
    tied = [encoding for encoding, share in oddness.items() if share == least]
    # Korean syllables share their codes with three fifths of the common Chinese characters, so Chinese soon strays.
    if "cp949" in tied and len(set(re.findall("[가-힣]", sample.decode("cp949")))) >= 12 and least == 0:
        return "cp949"
    return tied[0] if len(tied) == 1 or tied[0] == "windows-1252" else _most_coherent(sample, tied)


def _most_coherent(sample: bytes, encodings: list[str]) -> str:
    from charset_normalizer import from_bytes

    words = b" ".join(re.findall(rb"(?:[\x80-\xff][@-~]?)+", sample))

    def coherence(encoding: str) -> float:
        match = from_bytes(words, cp_isolation=[encoding]).best()
        return match.coherence if match else 0

    return max(encodings, key=coherence)


def _non_ascii_lines(path: Path) -> bytes:
    sample, utf8_lines, other_lines = b"", 0, []
    for number, line in enumerate(read_lines(path, "latin-1"), 1):
        if line.isascii():
            continue
        raw = line.encode("latin-1")
        if raw.decode("utf-8", "ignore").encode() == raw:
            utf8_lines += 1
        else:
            other_lines.append(number)
            sample += raw
            if len(sample) > _SAMPLE_BYTES:
                break
    if utf8_lines >= len(other_lines):
        where = f"Line {other_lines[0]}" if other_lines else "A line"
        raise Refusal(f"{where} has a character that is not UTF-8, unlike the rest of the file. Retype it.")
    return sample
