"""Dividing a study's cases into training, validation and test, so that no patient is in two of them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count
from pydantic import TypeAdapter

from annotations.accounts.models import User
from annotations.cases.changes import tasks_changed
from annotations.cases.models import Case
from annotations.errors import Refusal
from annotations.reads.queue import fully_read
from annotations.reads.references import settle
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.cells import as_text
from evaluations.encoders.models import Splitting

Split = Case.Split

_WORDS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("validation", "val", "valid", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
_BATCH = 2000


@dataclass(frozen=True)
class Rule:
    """A case follows its metadata in `column`. One without follows its patient, who is otherwise drawn at random."""

    column: str = "split"
    validation_values: tuple[str, ...] = ()
    test_values: tuple[str, ...] = ()
    """Where values are named, as with folds, every other value means training."""
    validation_percent: int = 10
    test_percent: int = 20
    seed: int = 1

    def check(self) -> None:
        if (
            min(self.validation_percent, self.test_percent) < 0
            or not 0 < self.validation_percent + self.test_percent <= 100
        ):
            raise Refusal("The validation and test shares are percentages that add up to between 1 and 100.")
        if both := {*map(str.casefold, self.validation_values)} & {*map(str.casefold, self.test_values)}:
            raise Refusal(f"“{min(both)}” cannot mean both validation and test.")

    def stated(self, key: str, metadata: dict[str, object]) -> str:
        """The split that the metadata gives, or "" for none."""
        if not (value := as_text(metadata.get(self.column)).strip().casefold()):
            return ""
        if self.validation_values or self.test_values:
            named = ((Split.VALIDATION, self.validation_values), (Split.TEST, self.test_values))
            return next((split for split, values in named if value in map(str.casefold, values)), Split.TRAIN)
        if value not in _WORDS:
            raise Refusal(
                f"The {self.column} of case {key} is “{value}”, which is not train, validation or test. "
                "Name the values that mean validation and test."
            )
        return _WORDS[value]


class _Row(NamedTuple):
    key: str
    pk: int
    patient: str
    stated: str
    present: str
    excluded: bool

    @property
    def person(self) -> str | int:
        return self.patient or self.pk


def rule_of(study: Study) -> Rule | None:
    if not (splitting := Splitting.objects.filter(study=study).first()):
        return None
    return TypeAdapter(Rule).validate_python(splitting.rule)


def sizes_of(study: Study) -> dict[str, int]:
    """How many included cases each split has. Those under "" have none."""
    return dict(study.cases.filter(exclusion="").values_list("split").annotate(Count("pk")))


@transaction.atomic
def split_cases(study: Study, rule: Rule, actor: User | None) -> None:
    """Training and validation cases leave all queues, runs and scores. The same rule again only adds cases."""
    rule.check()
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    columns = study.cases.values_list("key", "pk", "patient", "metadata", "split", "exclusion")
    rows = sorted(
        _Row(key, pk, patient, rule.stated(key, metadata), split, bool(exclusion))
        for key, pk, patient, metadata, split, exclusion in columns
    )
    if not rows:
        raise Refusal("There are no cases to split. Import them first.")
    stated = [row for row in rows if row.stated and not row.excluded]
    if not stated and (rule.column not in ("", Rule.column) or rule.validation_values or rule.test_values):
        raise Refusal(f"No case has metadata named “{rule.column}”.")
    _require_patients_apart((row.key, row.patient, row.stated) for row in stated)
    known = {row.person: row.present for row in rows if row.present} if rule == rule_of(study) else {}
    known |= {row.person: row.stated for row in stated}
    known |= _at_random([row for row in rows if row.person not in known and not row.stated], rule)
    splits = {row: row.stated or known[row.person] for row in rows}
    sizes = Counter(split for row, split in splits.items() if not row.excluded)
    if not sizes[Split.TEST]:
        raise Refusal("That leaves no test case, so nothing could be scored.")
    for split in Split:
        moved = [row.pk for row, new in splits.items() if new == split != row.present]
        for start in range(0, len(moved), _BATCH):
            Case.objects.filter(pk__in=moved[start : start + _BATCH]).update(split=split)
    Splitting.objects.update_or_create(study=study, defaults={"rule": asdict(rule), "stated": len(stated)})
    audit.record(study, actor, "cases.split", study, **{str(split): sizes[split] for split in Split})
    _moved(study)


@transaction.atomic
def undo_split(study: Study, actor: User | None) -> None:
    """Every case is asked and scored again. Encoders have answered only those that were test cases."""
    if Splitting.objects.filter(study=study).delete()[0]:
        study.cases.exclude(split="").update(split="")
        audit.record(study, actor, "cases.unsplit", study)
        _moved(study)


def require_sound_split(study: Study) -> None:
    """Cases may have been added, included again or given to another patient since the split was made."""
    if unsplit := sizes_of(study).get(""):
        raise Refusal(f"Cases have been added since the split was made ({unsplit:,}). Split the cases again.")
    _require_patients_apart(sorted(study.cases.filter(exclusion="").values_list("key", "patient", "split")))


def _require_patients_apart(cases: Iterable[tuple[str, str, str]]) -> None:
    """Takes each case's key, patient and split."""
    seen: dict[str, dict[str, str]] = defaultdict(dict)
    for key, patient, split in cases:
        if patient:
            seen[patient].setdefault(split, key)
    if straddling := [splits for splits in seen.values() if len(splits) > 1]:
        example = " and ".join(f"{key} ({split})" for split, key in straddling[0].items())
        others = f", as are {len(straddling) - 1:,} more" if len(straddling) > 1 else ""
        raise Refusal(
            f"The patient of cases {example} is in more than one split{others}. A model would be tested on a heart "
            "that it has learned. Correct the metadata, exclude the cases, or split by patient."
        )


def _at_random(rows: list[_Row], rule: Rule) -> dict[str | int, str]:
    """Patients are ordered by their first case's id, since their pseudonyms differ between installations."""
    first = {row.person: row.key for row in reversed(rows)}
    people = sorted(first, key=lambda person: hashlib.sha256(f"split {rule.seed}:{first[person]}".encode()).digest())
    test = round(len(people) * rule.test_percent / 100)
    held_out = round(len(people) * (rule.test_percent + rule.validation_percent) / 100)
    return {
        person: Split.TEST if n < test else Split.VALIDATION if n < held_out else Split.TRAIN
        for n, person in enumerate(people)
    }


def _moved(study: Study) -> None:
    """A case that returns to the queue may have got its last read while it was out."""
    tasks_changed(study)
    transaction.on_commit(lambda: settle(study, fully_read(study)))
