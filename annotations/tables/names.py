"""How headers and options are compared, and what is removed from text on entry."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060\ufeff]")
_DASH = re.compile("[\u2010-\u2015\u2212]")
# A hyphen joins words when it touches both or neither. Otherwise it is a sign: "-1", "lead -aVR", "HER2- tumour".
_JOINING_HYPHEN = re.compile(r"(?<=\w)-++(?=\w)|(?<=\s)-++(?=\s)")
_GAP_BETWEEN_DIGITS = re.compile(r"(?<=\d)\s++(?=\d)")


def clean(text: str) -> str:
    """Remove NUL and lone surrogates, which neither PostgreSQL nor UTF-8 can hold."""
    return (text if text.isascii() else text.encode(errors="ignore").decode()).replace("\0", "")


def clean_json(value: Any) -> Any:
    """Clean every text in parsed JSON, whose escapes can bring those characters back."""
    if isinstance(value, list):
        return [clean_json(each) for each in value]
    if isinstance(value, dict):
        return {clean(str(key)): clean_json(each) for key, each in value.items()}
    return clean(value) if isinstance(value, str) else value


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """The key under which "Case ID", "case_id" and "CaseId" agree, while "-1" and "1", or "1-2" and "12", do not."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", clean(text))).casefold()
    text = _JOINING_HYPHEN.sub(" ", _DASH.sub("-", text).replace("_", " "))
    return "".join(_GAP_BETWEEN_DIGITS.sub("-", text).split())
