"""Which models a study may send its data to, and which cases are withheld from them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import StrEnum
from itertools import chain

from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet

from annotations.accounts.models import User
from annotations.cases.models import Case, Item
from annotations.cases.passages import Passage, Place
from annotations.errors import Refusal
from annotations.reads.models import Flag, ListedPoint, Reference
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.cells import as_text
from evaluations.runs.models import Model

_BATCH = 2000
_REMEMBERED_SECONDS = 3600


class Cause(StrEnum):
    FLAGGED = "flagged by a reader as showing identifiers"
    SCREENED = "with likely identifiers in the text"


@transaction.atomic
def allow(study: Study, model: Model, actor: User | None, *, screened: bool | None = None) -> None:
    """`screened` withholds cases with likely identifiers in their text. None keeps the study's earlier choice."""
    if not model.is_outside:
        return
    allowance, new = study.allowances.get_or_create(model=model)
    if changed := screened not in (None, allowance.screened):
        allowance.screened = bool(screened)
        allowance.save()
    if new or changed:
        audit.record(study, actor, "model.allowed", model, name=model.name, screened=allowance.screened)


def is_allowed(study: Study, model: Model) -> bool:
    return not model.is_outside or study.allowances.filter(model=model).exists()


def require_allowed(study: Study, model: Model) -> None:
    if not is_allowed(study, model):
        raise Refusal(f"This study may not send data to {model}. A lead can allow it under Runs.")


def screens(study: Study, model: Model) -> bool:
    """Whether cases with likely identifiers in their text are withheld. They are, until the lead says otherwise."""
    return not study.allowances.filter(model=model, screened=False).exists()


def withheld_cases(
    study: Study, model: Model, cases: QuerySet[Case], metadata: Collection[str] | None = None, *, judging: bool = False
) -> dict[int, Cause]:
    """By id, those of the cases that must not be sent to the model with this metadata, or with what the study shows.

    A judge is sent the references too.
    """
    if not model.is_outside:
        return {}
    shown = study.shown_metadata if metadata is None else metadata
    suspects = with_likely_identifiers(cases, shown, references=judging) if screens(study, model) else ()
    return dict.fromkeys(suspects, Cause.SCREENED) | dict.fromkeys(flagged_cases(cases), Cause.FLAGGED)


def flagged_cases(cases: QuerySet[Case]) -> set[int]:
    flags = Flag.objects.filter(case__in=cases, kind=Flag.Kind.IDENTIFIERS, resolved_at=None)
    return set(flags.values_list("case", flat=True))


def with_likely_identifiers(cases: QuerySet[Case], metadata: Collection[str], *, references: bool = False) -> list[int]:
    """The ids, in order, of the cases whose passages to be sent have a finding."""
    cases_by_passage: dict[tuple[Place, str, str], list[int]] = defaultdict(list)
    for case, passage in chain(_passages_sent(cases, metadata), _of_references(cases) if references else ()):
        cases_by_passage[passage].append(case)
    # A large study takes seconds to screen and is looked at several times for one launch. Any edit changes the key.
    key = f"likely-identifiers:{hashlib.sha256(repr(cases_by_passage).encode()).hexdigest()}"
    suspects: list[int] | None = cache.get(key)
    if suspects is None:
        found = (ids for passage, ids in cases_by_passage.items() if Passage(*passage).findings)
        cache.set(key, suspects := sorted({case for ids in found for case in ids}), _REMEMBERED_SECONDS)
    return suspects


def _passages_sent(cases: QuerySet[Case], metadata: Collection[str]) -> Iterator[tuple[int, tuple[Place, str, str]]]:
    """Each with its case's id. Read as bare columns, which is many times quicker than `passages_of`."""
    for case, context, facts in cases.order_by("pk").values_list("pk", "context", "metadata").iterator(_BATCH):
        yield case, (Place.CONTEXT, context, "")
        yield from ((case, (Place.METADATA, as_text(facts.get(name)), name)) for name in metadata)
    worded = Item.objects.filter(case__in=cases.values("pk")).exclude(question="", context="", turns=[])
    for case, context, question, turns in worded.order_by("pk").values_list("case", "context", "question", "turns"):
        yield from ((case, (Place.QUESTION, text, "")) for text in (context, question, *turns))


def _of_references(cases: QuerySet[Case]) -> Iterator[tuple[int, tuple[Place, str, str]]]:
    current = Reference.objects.current().filter(item__case__in=cases.values("pk"))
    for case, values in current.order_by("pk").values_list("item__case", "values"):
        yield from ((case, (Place.CONTEXT, text, "")) for text in values.values() if isinstance(text, str))
    points = ListedPoint.objects.filter(reference__in=current).order_by("pk")
    for case, text in points.values_list("reference__item__case", "key_point__text"):
        yield case, (Place.CONTEXT, text, "")
