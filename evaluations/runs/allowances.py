"""Which models a study may send its data to, and which cases stay at home all the same."""

from collections.abc import Collection, Iterator
from enum import StrEnum

from django.db import transaction
from django.db.models import Prefetch, QuerySet

from annotations.accounts.models import User
from annotations.cases.models import Case, Item
from annotations.cases.passages import Passage, Place, passages_of
from annotations.errors import Refusal
from annotations.reads.models import Flag
from annotations.studies import audit
from annotations.studies.models import Study
from evaluations.runs.models import Model

_BATCH = 2000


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
    study: Study, model: Model, cases: QuerySet[Case], metadata: Collection[str] | None = None
) -> dict[int, Cause]:
    """By id, those of the cases that must not be sent to the model with this metadata, or with what the study shows."""
    if not model.is_outside:
        return {}
    shown = study.shown_metadata if metadata is None else metadata
    suspects = (case.pk for case in with_likely_identifiers(cases, shown)) if screens(study, model) else ()
    return dict.fromkeys(suspects, Cause.SCREENED) | dict.fromkeys(flagged_cases(cases), Cause.FLAGGED)


def flagged_cases(cases: QuerySet[Case]) -> set[int]:
    return set(_open_flags().filter(case__in=cases).values_list("case", flat=True))


def refuse_if_flagged(case_id: int) -> None:
    """For the moment before sending, since a reader may flag a case after its call was queued."""
    if _open_flags().filter(case=case_id).exists():
        raise Refusal("Withheld, because a reader has flagged the case as showing identifiers. See the Work page.")


def with_likely_identifiers(cases: QuerySet[Case], metadata: Collection[str]) -> Iterator[Case]:
    for case in with_wording(cases).iterator(_BATCH):
        if any(passage.findings for passage in passages_sent(case, metadata)):
            yield case


def with_wording(cases: QuerySet[Case]) -> QuerySet[Case]:
    worded = Item.objects.exclude(question="", context="", turns=[]).select_related("task")
    return cases.prefetch_related(Prefetch("items", worded))


def passages_sent(case: Case, metadata: Collection[str]) -> list[Passage]:
    """The case's text that a prompt may quote: never its id, nor metadata that the lead has not chosen."""
    return [
        passage
        for passage in passages_of(case)
        if passage.text and passage.place != Place.KEY and (passage.place != Place.METADATA or passage.name in metadata)
    ]


def _open_flags() -> QuerySet[Flag]:
    return Flag.objects.filter(kind=Flag.Kind.IDENTIFIERS, resolved_at=None)
