"""Gathering what a judge is told about a reply. It is never told the model, the case's id or any person's grade."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from annotations.reads.models import Reference
from annotations.studies.models import Field, Study
from evaluations.grading.anonymity import anonymous
from evaluations.grading.judge.models import Judge
from evaluations.grading.judge.prompt import AskedPoint, Brief
from evaluations.grading.models import Grade, Verdict
from evaluations.runs.models import Response


class TextKey(NamedTuple):
    """One text field of a response."""

    response: int
    field: int


class JudgeInput(NamedTuple):
    brief: Brief
    response: Response
    field: Field
    kept: list[Verdict]
    """The judge's verdicts on the points that an earlier reference shares with the present one."""


def judge_inputs(study: Study, judge: Judge | None, texts: Sequence[TextKey]) -> dict[TextKey, JudgeInput]:
    """By the present references. A text that has gone, or has lost its reference, is left out."""
    found = Response.objects.select_related("item__case", "item__task").prefetch_related("item__task__fields")
    responses = found.defer("text").in_bulk([text.response for text in texts])
    current = Reference.objects.current().filter(item__in=[response.item_id for response in responses.values()])
    references = {reference.item_id: reference for reference in current.with_points()}
    given = _verdicts(judge, responses) if judge else {}
    pairs = [
        (response, field)
        for text in texts
        if (response := responses.get(text.response)) and response.item_id in references
        for field in response.item.task.field_list
        if field.pk == text.field and field.slug in response.values
    ]
    replies = anonymous([response.values[field.slug] for response, field in pairs], study)
    made = {}
    for (response, field), reply in zip(pairs, replies, strict=True):
        item, reference = response.item, references[response.item_id]
        points = [AskedPoint(p.pk, p.text, p.negative) for p in reference.key_points if p.field_id == field.pk]
        kept = {point: given[response.pk, point.id] for point in points if (response.pk, point.id) in given}
        facts = (f"{name}: {value}" for name, value in item.case.facts(study.shown_metadata).items())
        brief = Brief(
            reply=reply,
            rubric=item.task.rubric,
            questions=(item.question or item.task.prompt, *item.turns),
            context="" if item.verbatim else "\n".join(filter(None, (*facts, item.case.context, item.context))),
            part=field.name if len(item.task.field_list) > 1 else "",
            reference=reference.values.get(field.slug, ""),
            points=tuple(point for point in points if point not in kept),
            settled=tuple(kept),
        )
        if points or brief.reference:
            made[TextKey(response.pk, field.pk)] = JudgeInput(brief, response, field, list(kept.values()))
    return made


def _verdicts(judge: Judge, responses: Collection[int]) -> Mapping[tuple[int, int], Verdict]:
    grades = Grade.objects.standing().filter(judge.its_grades, response__in=list(responses))
    found = Verdict.objects.filter(grade__in=grades).select_related("grade").order_by("grade")
    return {(verdict.grade.response_id, verdict.key_point_id): verdict for verdict in found}
