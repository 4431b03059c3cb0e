"""How the report writes counts, lists, dates and estimates."""

from collections.abc import Iterable
from datetime import date, datetime
from string import ascii_lowercase

from django.utils import timezone
from django.utils.text import get_text_list

from evaluations.results.evidence import Entrant
from evaluations.results.glossary import Scale
from evaluations.results.grids import figure
from evaluations.runs.models import CLEAN
from evaluations.stats.intervals import Interval

UNDEFINED = "undefined"


def many(n: int, noun: str, plural: str = "") -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def were(n: int, noun: str = "") -> str:
    """As in "1 read was" and "2 were"."""
    return f"{many(n, noun) if noun else format(n, ',')} {'was' if n == 1 else 'were'}"


def listing(parts: Iterable[str]) -> str:
    return str(get_text_list([part for part in parts if part], "and"))


def period(first: date | None, last: date | None) -> str:
    days = (timezone.localdate(at) if isinstance(at, datetime) else at for at in (first, last) if at)
    return " to ".join(dict.fromkeys(f"{day.day} {day:%b %Y}" for day in days))


def name_of(entrant: Entrant) -> str:
    return entrant.model if entrant.condition == CLEAN else f"{entrant.model}\n{entrant.condition}"


def estimate(value: float | None, interval: Interval | None, scale: Scale) -> str:
    written = figure(value, interval, scale)
    return f"{written.value or UNDEFINED}\n{written.interval}".strip()


class Footnotes:
    """The notes of one table, each tied by a letter to the cells that it is about."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def add(self, cell: str, note: str) -> str:
        if not note:
            return cell
        laps, place = divmod(len(self._marks), len(ascii_lowercase))
        mark = self._marks.setdefault(note, f"[{ascii_lowercase[place] * (laps + 1)}]")
        return f"{cell} {mark}" if "\n" in cell else f"{cell}\n{mark}"

    def after(self, text: str = "") -> str:
        return " ".join([text, *(f"{mark} {note}" for note, mark in self._marks.items())]).strip()


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
