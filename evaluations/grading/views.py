from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotations.cases.exposure import is_blind
from annotations.cases.models import Case, Exposure
from annotations.reads.answers import letter_of
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.queues import already_closed, go_to
from annotations.work import drafts
from evaluations.grading import sheets
from evaluations.grading.anonymity import anonymous
from evaluations.grading.forms import AssessmentForm
from evaluations.grading.revealing import reveal
from evaluations.runs.models import Response


@member_required(Role.GRADER)
@require_POST
def next_item(request: StudyRequest) -> HttpResponse:
    return go_to(request, "grading:grade", sheets.next_sheet(request.member))


@member_required(Role.GRADER)
def grade(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    sheet = get_object_or_404(request.member.sheets.select_related("item__task", "item__case", "field"), pk=draft_id)
    if not sheet.is_open:
        return already_closed(request, sheet)
    item, field = sheet.item, sheet.field
    submitting = "revision" in request.POST
    if not submitting and (warning := reveal(request, Case.objects.filter(pk=item.case_id), [Exposure.Kind.ANSWERS])):
        return warning

    points = [point for point in sheet.reference.key_points if point.field_id == field.pk]
    data, rubric = drafts.posted(request), item.task.rubric
    forms = [AssessmentForm(data, letter_of(n), points, rubric) for n in range(len(sheet.columns))]
    if not submitting:
        drafts.restore(sheet, forms)
    elif all(form.is_valid() for form in forms):
        sheets.submit_grades(sheet, [form.assessment for form in forms])
        return go_to(request, "grading:grade", sheets.next_sheet(request.member))

    responses = Response.objects.in_bulk([ids[0] for ids in sheet.columns])
    texts = anonymous([responses[ids[0]].values[field.slug] for ids in sheet.columns], request.study)
    context = {
        "draft": sheet,
        "case": item.case,
        "item": item,
        "reference_text": sheet.reference.values.get(field.slug),
        "columns": list(zip(forms, texts, strict=True)),
        "point_rows": [(point, [form[f"point{n}"] for form in forms]) for n, point in enumerate(points)],
        "mark_rows": [(mark, [form[f"mark{n}"] for form in forms]) for n, mark in enumerate(rubric.criteria)],
        "blind": is_blind(request.member, item.case, Exposure.Kind.MODELS),
    }
    return render(request, "grading/grade.html", context)


@member_required(Role.GRADER)
@require_POST
def save(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, get_object_or_404(request.member.sheets, pk=draft_id))


@member_required(Role.GRADER)
@require_POST
def skip(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    sheets.skip_sheet(get_object_or_404(request.member.sheets, pk=draft_id))
    return go_to(request, "grading:grade", sheets.next_sheet(request.member))
