"""Keeps a spreadsheet from running text as a formula, in a way that can be undone."""

import re

# Text that already starts with apostrophes gets one more, so that removing one always restores it.
_FORMULA = re.compile(r"[\s']*+[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
