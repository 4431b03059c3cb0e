"""The pages of unparsed and unconfirmed replies. None of them names a model or shows a reference."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.datastructures import MultiValueDict
from django.views.decorators.http import require_POST

from annotations.cases.exposure import is_blind
from annotations.cases.models import Case, Exposure, Item
from annotations.reads.answers import Value, letter_of
from annotations.reads.pages.forms import LabelsField
from annotations.reads.pages.numbers import NumberField
from annotations.reads.pages.widgets import NO_LABEL, LabelPicker, Pills
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Role
from annotations.studies.pages.queues import go_to
from annotations.work import drafts
from evaluations.grading.anonymity import anonymous
from evaluations.grading.pages.revealing import reveal
from evaluations.llm.messages import Finish
from evaluations.parsing.answers import FoundAnswer
from evaluations.parsing.reply import PARSER_VERSION, strip_reasoning
from evaluations.runs import resolving
from evaluations.runs.models.manual import Correction, Resolution
from evaluations.runs.replies import ReparseCount, parsed, reparse_batch

_PER_PAGE = 50
_BATCHES_A_REQUEST = 10

resolver_required = member_required(Role.LEAD, Role.GRADER)


class ResolutionForm(forms.Form):
    """For each field, either a value or the word that there is none. A number need not be a plausible one."""

    use_required_attribute = False

    def __init__(
        self,
        data: MultiValueDict[str, str] | None,
        item: Item,
        asked: Sequence[Field],
        suggested: Mapping[str, FoundAnswer],
    ) -> None:
        super().__init__(data)
        self.item, self.asked, self.suggested = item, asked, suggested
        for field in asked:
            self.fields[_value_name(field)] = self._input_for(field)
            if answer := suggested.get(field.slug):
                self.initial[_value_name(field)] = _as_entered(answer.value)
            self.fields[_absent_name(field)] = forms.BooleanField(label="There is no answer in it", required=False)

    @property
    def rows(self) -> list[tuple[forms.BoundField, forms.BoundField, FoundAnswer | None]]:
        return [
            (self[_value_name(each)], self[_absent_name(each)], self.suggested.get(each.slug)) for each in self.asked
        ]

    @property
    def only_confirms(self) -> bool:
        return len(self.suggested) == len(self.asked)

    @property
    def values(self) -> dict[str, Value | None]:
        given = {field.slug: self.cleaned_data.get(_value_name(field)) for field in self.asked}
        return {slug: None if value == "" else value for slug, value in given.items()}

    def clean(self) -> dict[str, Any]:
        for field in self.asked:
            name, absent = _value_name(field), self.cleaned_data[_absent_name(field)]
            if name not in self.errors and absent != (self.values[field.slug] is None):
                self.add_error(
                    name, f"Give the reply’s answer, or say that there is none{', not both' if absent else ''}."
                )
        return self.cleaned_data

    def _input_for(self, field: Field) -> forms.Field:
        if field.kind == Kind.NUMBER:
            return NumberField(field.name, field.unit, required=False)
        options = [option for option in self.item.options_of(field) if not option.retired]
        choices = [
            (option.value, f"{letter_of(n)}. {option.title}" if field.lettered else option.title)
            for n, option in enumerate(options)
        ]
        if field.kind == Kind.CHOICE:
            return forms.ChoiceField(label=field.name, choices=choices, widget=Pills(options=options), required=False)
        choices.append((NO_LABEL, "It says that none applies"))
        return LabelsField(label=field.name, choices=choices, widget=LabelPicker(options=options), required=False)


def _as_entered(value: Value) -> Value:
    return repr(value).removesuffix(".0") if isinstance(value, float) else value or [NO_LABEL]


def _value_name(field: Field) -> str:
    return f"{field.slug}.value"


def _absent_name(field: Field) -> str:
    return f"{field.slug}.absent"


@resolver_required
def overview(request: StudyRequest) -> HttpResponse:
    standing = Correction.objects.standing().filter(resolution=OuterRef("pk"))
    done = _visible(request).filter(state=Resolution.State.SUBMITTED).annotate(stands=Exists(standing))
    done = done.select_related("member", "response__item__task").prefetch_related("corrections__field")
    page = Paginator(done.order_by("-closed_at"), _PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "waiting": resolving.waiting_for(request.member),
        "page": page,
        "rows": [(each, dict.fromkeys(made.field.name for made in each.corrections.all())) for each in page],
        "parser_version": PARSER_VERSION,
        "older": parsed(request.study).filter(parser_version__lt=PARSER_VERSION).count(),
    }
    return render(request, "runs/replies/unparsed.html", context)


@resolver_required
@require_POST
def next_resolution(request: StudyRequest) -> HttpResponse:
    return _go_on(request)


@resolver_required
def resolve(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    resolution = get_object_or_404(request.member.resolutions, pk=draft_id)
    submitting, item = "revision" in request.POST, resolution.response.item
    if resolution.state == Resolution.State.SUBMITTED and not submitting:
        return redirect("replies:resolved", request.study.slug, draft_id)
    if not resolution.is_open or not (fields := resolving.unread_fields(resolution)):
        messages.info(request, "That reply had already been dealt with, and stays as it was then.")
        return _go_on(request)
    if not submitting and (warning := _reveal(request, resolution)):
        return warning
    suggested = {
        slug: replace(answer, passages=tuple(anonymous(list(answer.passages), request.study)))
        for slug, answer in resolving.suggestions(resolution, fields).items()
    }
    form = ResolutionForm(drafts.posted(request), item, fields, suggested)
    if not submitting:
        drafts.restore(resolution, [form])
    elif form.is_valid():
        resolving.resolve(resolution, form.values)
        return _go_on(request)
    context = _reply(request, resolution) | {
        "form": form,
        "waiting": resolving.waiting_for(request.member),
        "blind": is_blind(request.member, item.case, Exposure.Kind.MODELS),
    }
    return render(request, "runs/replies/resolve.html", context)


@resolver_required
@require_POST
def save(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, get_object_or_404(request.member.resolutions, pk=draft_id))


@resolver_required
@require_POST
def skip(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    resolving.skip_resolution(get_object_or_404(request.member.resolutions, pk=draft_id))
    return _go_on(request)


@resolver_required
def resolved(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    resolution = get_object_or_404(_visible(request), pk=draft_id, state=Resolution.State.SUBMITTED)
    if warning := _reveal(request, resolution):
        return warning
    corrections = {each.field: each for each in resolution.corrections.select_related("field").order_by("pk")}
    stands = any(each.undone_at is None for each in resolution.corrections.all())
    context = _reply(request, resolution) | {"readings": list(map(_reading, corrections.values())), "stands": stands}
    return render(request, "runs/replies/resolved.html", context)


@resolver_required
@require_POST
def undo(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    resolving.undo_resolution(get_object_or_404(_visible(request), pk=draft_id), request.member)
    messages.success(request, "Undone. The reply is back in the queue, as the parser left it.")
    return redirect("replies:unparsed", request.study.slug)


@member_required(Role.LEAD)
@require_POST
def reparse(request: StudyRequest) -> HttpResponse:
    """A large study takes several requests: the page posts back how far it has come."""
    token = request.POST.get("so_far", "")
    counts = token.split("-") if re.fullmatch(r"(?:[0-9]{1,18}-){4}[0-9]{1,18}", token) else []
    tally = ReparseCount(*map(int, counts))
    for _ in range(_BATCHES_A_REQUEST):
        if (further := reparse_batch(request.study, request.user, tally)) is None:
            messages.success(request, str(tally))
            return redirect("replies:unparsed", request.study.slug)
        tally = further
    return render(request, "runs/replies/reparsing.html", {"tally": tally, "total": parsed(request.study).count()})


def _visible(request: StudyRequest) -> QuerySet[Resolution]:
    everyones = Resolution.objects.filter(member__study=request.study)
    return everyones if request.member.is_lead else everyones.filter(member=request.member)


def _go_on(request: StudyRequest) -> HttpResponse:
    return go_to(request, "replies:resolve", resolving.next_resolution(request.member))


def _reveal(request: StudyRequest, resolution: Resolution) -> HttpResponse | None:
    return reveal(request, Case.objects.filter(pk=resolution.response.item.case_id), [Exposure.Kind.ANSWERS])


def _reply(request: StudyRequest, resolution: Resolution) -> dict[str, object]:
    response = resolution.response
    return {
        "draft": resolution,
        "item": response.item,
        # Reasoning is no answer, and only some models show it.
        "text": anonymous([strip_reasoning(response.text)], request.study)[0],
        "cut_off": response.calls.filter(finish=Finish.CUT_OFF).exists(),
    }


def _reading(correction: Correction) -> tuple[str, str]:
    field, value = correction.field, correction.value
    if value is None:
        return field.name, "There is no answer in it"
    if isinstance(value, int | float):
        return field.name, f"{value:g} {field.unit}"
    titles = {option.value: option.title for option in field.options}
    chosen: list[str] = value if isinstance(value, list) else [value]
    return field.name, "; ".join(titles.get(each, each) for each in chosen) or "None applies"
