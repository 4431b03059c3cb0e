"""Whether a quotation is really in a text. Plain Python."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys('‘’‚‛′“”„‟«»「」『』"', "'")
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\xad\u200b\u200c\u200d\u2060\ufeff*_`\\")
    | {"。": ".", "、": ",", "|": " "}
)
_LINK = re.compile(r"\[([^\[\]\n]*+)\]\([^()\s]*+\)")
_LINE_MARKS = re.compile(r"^[ \t]*+(?:(?:#++|>(?! *+\d)|[-+•]|\d{1,3}[.)])[ \t]++)++|^[ \t:-]++$", re.MULTILINE)
# Words and numbers match whole: "regular" is not in "irregular", nor 20 in 120. Scripts without spaces go by character.
_TOKEN = re.compile(r"[a-zß-öø-ɏͰ-ԯ]++|\d++(?:[.,]\d++)*+|\S")
_AROUND = " .,;:!'"


def occurs(quotation: str, text: str) -> bool:
    """Only white space, letter case, typography and Markdown may differ."""
    if not any(character.isalnum() for character in quotation):
        return False
    texts = _readings(text)
    return any(f" {words.strip(_AROUND)} " in f" {whole} " for words in _readings(quotation) for whole in texts)


def _readings(text: str) -> set[str]:
    """The tokens with and without the marks that begin lines, since a quotation may join lines and keep those."""
    plain = unicodedata.normalize("NFKC", _LINK.sub(r"\1", text)).casefold().translate(_TYPOGRAPHY)
    plain = re.sub("-{2,}", "-", plain)
    readings = (" ".join(_TOKEN.findall(each)) for each in (plain, _LINE_MARKS.sub("", plain)))
    return {reading for reading in readings if any(character.isalnum() for character in reading)}
