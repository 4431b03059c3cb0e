"""The reads of a case as a senior is shown them: by letter, with no names."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from annotations.cases.exposure import expose
from annotations.cases.models import Exposure, Item
from annotations.reads.answers import Answer, letter_of
from annotations.reads.comparison import consensus, disputed_fields, overrules
from annotations.reads.models import Adjudication, Assignment, Read
from annotations.reads.pairing import Group, pair
from annotations.studies.definitions import Option
from annotations.studies.models import Field, Study


@dataclass(frozen=True)
class Dispute:
    """One item's reads. With just one, the senior reviews it."""

    item: Item
    reads: dict[str, Read]

    @property
    def answers(self) -> dict[str, Answer]:
        return {letter: read.answer for letter, read in self.reads.items()}

    @property
    def is_review(self) -> bool:
        return len(self.reads) == 1

    @property
    def fields(self) -> list[Field]:
        """Those that the senior must decide."""
        return [] if self.is_review else disputed_fields(self.item, list(self.answers.values()))

    @property
    def agreed(self) -> Answer:
        answers = list(self.answers.values())
        return answers[0] if self.is_review else consensus(self.item, answers)

    def paired_points(self, field: Field, vocabulary: Iterable[Option] = ()) -> list[Group]:
        points = {
            letter: [point for point in answer.points if point.field == field.slug]
            for letter, answer in self.answers.items()
        }
        return pair(points, vocabulary)

    def overruled_by(self, decision: Answer) -> list[Field]:
        answers = list(self.answers.values())
        return [field for field in self.item.task.field_list if overrules(field, decision, answers)]


def disputes(adjudication: Adjudication) -> list[Dispute]:
    """The reads to settle. Who is Reader A is drawn afresh for each case."""
    expose(adjudication.member, [adjudication.case_id], [Exposure.Kind.ANSWERS])
    items = adjudication.items.order_by("task", "pk").select_related("task").prefetch_related("task__fields")
    submitted = Read.objects.submitted().filter(item__in=items).select_related("assignment")
    reads = {(read.item_id, read.reader_id): read for read in submitted}
    readers = sorted(
        {reader for _, reader in reads},
        key=lambda reader: hashlib.sha256(f"{adjudication.case.random_order} {reader}".encode()).digest(),
    )
    return [
        Dispute(item, {letter_of(n): reads[item.pk, who] for n, who in enumerate(readers) if (item.pk, who) in reads})
        for item in items
    ]


def assignments_of(disputed: Iterable[Dispute]) -> dict[str, list[Assignment]]:
    """By letter, the screens on which the reads were made, which hold the measurements."""
    found: dict[str, list[Assignment]] = {}
    for dispute in disputed:
        for letter, read in dispute.reads.items():
            if read.assignment and read.assignment not in found.get(letter, []):
                found.setdefault(letter, []).append(read.assignment)
    return dict(sorted(found.items()))


def unsigned(study: Study, text: str) -> str:
    """The text without members' full names and addresses. A surname alone stays: Dr Long may write of a long QT."""
    names = {name for row in study.members.values_list("name", "user__email") for name in row if name}
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(f"(?<![A-Za-z])(?:{either})(?![A-Za-z])", "[name]", text, flags=re.IGNORECASE)
