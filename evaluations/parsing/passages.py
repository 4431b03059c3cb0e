"""The sentences of a statement, as one field sees them."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from evaluations.parsing.statements import Statement
from evaluations.parsing.words import sentences

_REVISION = re.compile(
    r"\b(?:actually|wait|correction|revised?|on (?:second|closer|reflection|review)|sorry|oops|hmm+|edit"
    r"|re-?(?:measur|check|count|consider|examin)\w*|mis(?:count|read|calculat|tak)\w*|(?:scratch|make) that"
    r"|i (?:mean|meant|was wrong)|chang\w+ my|alternatively|however)\b|^or\b|更正|修正|等等,|不对,",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    r"(?:(?:but|wait|no|actually|hmm),? )*(?:(?:this|that|it)(?: option)?(?: is|'s| does| would be)? )?"
    r"(?:not (?:fit|correct|right|likely|match)|incorrect|unlikely|wrong|a mistake)"
    r"(?:\W*$|[,;:]| (?:as|because|since|given|here|the)\b)",
    re.IGNORECASE,
)


class Scope(Enum):
    OWN = auto()  # It stands under the field's label.
    OPEN = auto()
    ANOTHER = auto()  # It answers another question, and counts only where it names this one.


@dataclass(frozen=True)
class Passage:
    """One sentence. `unit` is the one that its label states."""

    text: str
    scope: Scope
    unit: str = ""

    @property
    def revises(self) -> bool:
        return bool(_REVISION.search(self.text))

    @property
    def retracts(self) -> bool:
        """Whether it rejects what the sentence before it said."""
        return bool(_RETRACTION.match(self.text))


def passages(statement: Statement, scope: Scope) -> list[Passage]:
    if scope is Scope.OWN:
        return [Passage(text, scope, statement.label.unit) for text in sentences(statement.text)]
    label = f"{statement.label.text}: " if statement.label.text and not statement.label.is_conclusion else ""
    return [Passage(label + text, scope) for text in sentences(statement.text)]
