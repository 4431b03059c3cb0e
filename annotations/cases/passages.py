"""The pieces of a case's text, so that screening and editing treat them all alike."""

from dataclasses import dataclass
from functools import lru_cache

from django.db.models import TextChoices

from annotations.cases.models import Case, Item
from annotations.cases.screening import Finding, IdentifierKind, find_identifiers, redact
from annotations.ecg.patients import OLDEST_AGE
from annotations.studies.definitions import spell_out
from annotations.tables.cells import as_text


class Place(TextChoices):
    KEY = "key", "Case id"
    CONTEXT = "context", "Context"
    QUESTION = "question", "Question"
    METADATA = "metadata", "Metadata"


@dataclass(frozen=True)
class Passage:
    place: Place
    text: str
    name: str = ""
    """The metadata's name."""
    item: Item | None = None
    turn: int = 0
    """0 for an item's question, and from 1 for its follow-ups."""

    @property
    def address(self) -> str:
        """Tells it from the case's other passages."""
        return f"{self.place}-{self.item.pk}-{self.turn}" if self.item else f"{self.place}-{self.name}"

    @property
    def label(self) -> str:
        if self.item:
            part = f"follow-up {self.turn}" if self.turn else self.place.label.lower()
            return f"{self.item.task.name} {self.item.key}".strip() + f": {part}{' (verbatim)' * self.item.verbatim}"
        return spell_out(self.name) if self.place == Place.METADATA else self.place.label

    @property
    def findings(self) -> list[Finding]:
        if self.place != Place.METADATA:
            return list(_find(self.text))
        # The column's name is the label that gives a name, a number or an age away.
        label = f"{self.name}: "
        return [
            Finding(max(found.start - len(label), 0), found.end - len(label), found.kind)
            for found in _find(label + self.text)
            if found.end > len(label) and self.text != str(OLDEST_AGE)
        ]

    def without(self, findings: list[Finding]) -> str:
        if self.place == Place.METADATA and findings == [Finding(0, len(self.text), IdentifierKind.AGE)]:
            return str(OLDEST_AGE)  # Subgroups by age need a number.
        return redact(self.text, findings)

    def as_sent(self, text: str) -> str:
        """How a prompt quotes this passage when it has that text."""
        return f"{spell_out(self.name)}: {text}" if self.place == Place.METADATA else text


def passages_of(case: Case) -> list[Passage]:
    """For many cases, prefetch their items."""
    passages = [Passage(Place.KEY, case.key), Passage(Place.CONTEXT, case.context)]
    for item in sorted(case.items.all(), key=lambda item: item.pk):
        own = [
            Passage(Place.CONTEXT, item.context, item=item),
            *(Passage(Place.QUESTION, text, item=item, turn=n) for n, text in enumerate([item.question, *item.turns])),
        ]
        passages += [passage for passage in own if passage.text]
    return passages + [Passage(Place.METADATA, as_text(value), name) for name, value in sorted(case.metadata.items())]


# Metadata and a benchmark's questions repeat from case to case.
@lru_cache(maxsize=4096)
def _find(text: str) -> tuple[Finding, ...]:
    return tuple(find_identifiers(text))
