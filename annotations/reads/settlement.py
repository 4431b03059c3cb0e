"""Turning an item's reads into its reference, where that needs no senior."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import cast

from django.db import transaction
from django.db.models import Case as Cases
from django.db.models import Count, Exists, Expression, OuterRef, Subquery, When
from django.db.models import Value as Constant
from django.db.models.functions import Coalesce

from annotations.cases.models import Item, ItemQuerySet, lot_below
from annotations.reads.answers import Answer, Value
from annotations.reads.models import Read, ReadQuerySet, Reference
from annotations.reads.references import lock, set_reference
from annotations.studies import audit
from annotations.studies.definitions import Kind, Workflow
from annotations.studies.models import Field, Study

# Keeps 0.4 - 0.1 within a tolerance of 0.3.
_FLOAT_SLACK = 1e-9


def unsettled(study: Study) -> ItemQuerySet:
    return Item.objects.included(study).filter(~Exists(Reference.objects.filter(item=OuterRef("pk"))))


def count_per_item(reads: ReadQuerySet) -> Coalesce:
    return Coalesce(Subquery(reads.filter(item=OuterRef("pk")).values("item").annotate(n=Count("*")).values("n")), 0)


def reads_due(study: Study) -> Expression:
    """How many reads an item needs, for a query on items."""
    if study.workflow != Workflow.INDEPENDENT:
        return Constant(1)
    return Cases(When(case__lot__lt=lot_below(study.multi_read_share), then=study.reads_per_case), default=1)


def fully_read(study: Study) -> ItemQuerySet:
    """Items that have all their reads and no reference."""
    submitted = Read.objects.submitted()
    return (
        unsettled(study)
        .filter(pk__in=submitted.values("item"))
        .alias(n_reads=count_per_item(submitted))
        .filter(n_reads__gte=reads_due(study))
    )


def agreed_value(field: Field, answers: Sequence[Answer]) -> Value | None:
    """What all the readers say: the same options, or the mean of numbers within the tolerance. Texts never agree."""
    values = [answer.values[field.slug] for answer in answers if field.slug in answer.values]
    if len(values) < len(answers) or field.is_text:
        return None
    if field.kind == Kind.NUMBER:
        numbers = cast(list[float], values)
        return fmean(numbers) if max(numbers) - min(numbers) <= field.tolerance + _FLOAT_SLACK else None
    distinct = {frozenset(value) if isinstance(value, list) else value for value in values}
    return values[0] if len(distinct) == 1 else None


def disputed_fields(item: Item, answers: Sequence[Answer]) -> list[Field]:
    """The fields that a senior must settle. One that no reader answered stays without a reference."""
    answered = {slug for answer in answers for slug in answer.values}
    answered |= {point.field for answer in answers for point in answer.points}
    return [field for field in item.task.field_list if field.slug in answered and agreed_value(field, answers) is None]


def consensus(item: Item, answers: Sequence[Answer]) -> dict[str, Value]:
    agreed = {field.slug: agreed_value(field, answers) for field in item.task.field_list}
    return {slug: value for slug, value in agreed.items() if value is not None}


def settle(study: Study, items: Iterable[Item]) -> None:
    """Give a reference to each of these items that has all its reads and nothing in dispute."""
    for item in items:
        with transaction.atomic():
            lock(item.case_id)
            reads = list(item.reads.submitted())
            if not fully_read(study).filter(pk=item.pk).exists():
                continue
            answers = [read.answer for read in reads]
            if len(reads) == 1:
                set_reference(item, answers[0], Reference.Source.SINGLE, reads[0].reader)
            elif not disputed_fields(item, answers):
                set_reference(item, Answer(consensus(item, answers)), Reference.Source.CONSENSUS)
            else:
                continue
            audit.record(study, None, "item.settled", item)
