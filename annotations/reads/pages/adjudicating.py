"""The senior's screen."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from annotations.cases.models import Case
from annotations.errors import Refusal
from annotations.reads import adjudication as adjudicating
from annotations.reads import references
from annotations.reads.adjudication import Dispute, Edits, assignments_of, disputes
from annotations.reads.authoring import Wording
from annotations.reads.models import Adjudication, Manuscript, Reference
from annotations.reads.pages.decision_forms import (
    Data,
    Decision,
    ScreeningForm,
    SeniorRemarksForm,
    WordingForm,
    texts_of,
)
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Role
from annotations.studies.pages.queues import Screens, go_to
from annotations.work import drafts


@dataclass(frozen=True)
class _Screen:
    decisions: list[Decision]
    wording: WordingForm | None
    as_written: Wording | None
    remarks: SeniorRemarksForm
    screening: ScreeningForm

    @property
    def forms(self) -> list[Form]:
        deciding = (form for each in self.decisions for form in each.forms)
        return [*deciding, self.remarks, self.screening, *filter(None, [self.wording])]


class _Adjudicating(Screens[Adjudication, _Screen]):
    route, model, roles = "reads:adjudicate", Adjudication, (Role.SENIOR,)

    def own(self, draft_id: UUID, *, lock: bool = False) -> Adjudication:
        own = self.request.member.adjudications.select_related("case")
        if lock:
            references.lock(get_object_or_404(own, pk=draft_id).case_id)
        return get_object_or_404(own, pk=draft_id)

    def case_of(self, draft: Adjudication) -> Case:
        return draft.case

    def changes(self, draft: Adjudication) -> list[str]:
        return [f"{cause} Skip it to go on."] if (cause := adjudicating.overtaken_by(draft)) else []

    def why_closed(self, draft: Adjudication) -> str:
        overtaken = draft.state == Adjudication.State.RELEASED and adjudicating.overtaken_by(draft)
        return overtaken or super().why_closed(draft)

    def following(self, ended: Adjudication) -> Adjudication | None:
        return adjudicating.next_adjudication(self.request.member)

    def gate(self, draft: Adjudication) -> HttpResponse | None:
        """Go on to the next case if this one is no longer there to settle."""
        if cause := adjudicating.overtaken_by(draft):
            messages.warning(self.request, cause)
            return self.onwards(draft)
        return None

    def stay(self, draft: Adjudication) -> HttpResponse:
        return self.gate(draft) or super().stay(draft)

    def show(self, draft: Adjudication, screen: _Screen | None = None) -> HttpResponse:
        if screen is None:
            screen = self._screen(draft, None)
            drafts.restore(draft, screen.forms)
        background = _background(draft, [decision.dispute for decision in screen.decisions])
        return self.render(draft, "reads/adjudicate.html", {"draft": draft, **vars(screen), **background})

    def submit(self, draft: Adjudication) -> _Screen | None:
        screen = self._posted(draft)
        if not (all(each.is_valid() for each in screen.decisions) and all(form.is_valid() for form in screen.forms)):
            return screen
        answers = {decision.item.pk: decision.form.answer for decision in screen.decisions}
        wording, reason = screen.wording.wording if screen.wording else None, screen.remarks.cleaned_data["reason"]
        read = [answer for decision in screen.decisions for answer in decision.dispute.answers.values()]
        if not screen.screening.passes(texts_of(wording, *answers.values()), texts_of(screen.as_written, *read)):
            return screen
        try:
            adjudicating.adjudicate(draft, answers, reason, wording)
        except adjudicating.ReasonNeeded as refusal:
            screen.remarks.add_error("reason", str(refusal))
            return screen
        return None

    def skip(self, draft: Adjudication) -> None:
        adjudicating.skip_adjudication(draft)

    def give_back(self, draft: Adjudication) -> None:
        screen = self._posted(draft)
        adjudicating.return_to_author(draft, screen.remarks["comment"].data or "", self._edits(draft, screen))
        messages.success(self.request, "That case is back with its author.")

    def exclude(self, draft: Adjudication) -> None:
        adjudicating.exclude_case(draft, SeniorRemarksForm(drafts.posted(self.request))["exclusion"].data or "")
        messages.success(self.request, "That case is excluded. The lead can include it again.")

    def _edits(self, draft: Adjudication, screen: _Screen) -> Edits | None:
        """An edit need not be valid: a senior may clear a field for the author to fill in."""
        forms: list[Form] = [*(each.form for each in screen.decisions), *filter(None, [screen.wording])]
        names = tuple(bound.html_name for form in forms for bound in form)
        typed = {name: values for name, values in draft.typed.items() if name.startswith(names)}
        labels = [*(screen.wording.edited if screen.wording else ()), *(n for d in screen.decisions for n in d.edited)]
        return Edits(typed, labels) if typed and labels else None

    def _posted(self, draft: Adjudication) -> _Screen:
        if cause := adjudicating.overtaken_by(draft):
            raise Refusal(f"{cause} Skip it to go on.")
        return self._screen(draft, drafts.posted(self.request))

    def _screen(self, draft: Adjudication, data: Data) -> _Screen:
        disputed, wording, as_written = disputes(draft), None, None
        if written := next((dispute.item for dispute in disputed if not dispute.item.accepted), None):
            as_written = Wording(draft.case.context, written.question, tuple(written.options))
            wording = WordingForm(data, written, draft.typed)
        labelled = Field.objects.filter(task__study=self.request.study, kind=Kind.LABELS)
        vocabulary = [option for field in labelled for option in field.options]
        decisions = [Decision(data, dispute, vocabulary) for dispute in disputed]
        return _Screen(decisions, wording, as_written, SeniorRemarksForm(data), ScreeningForm(data))


@member_required(Role.SENIOR)
@require_POST
def next_dispute(request: StudyRequest) -> HttpResponse:
    return go_to(request, _Adjudicating.route, adjudicating.next_adjudication(request.member))


adjudicate = _Adjudicating.screen_view()
save_adjudication = _Adjudicating.autosave_view()
skip_adjudication = _Adjudicating.step_view(Adjudication.State.SKIPPED, _Adjudicating.skip)
return_to_author = _Adjudicating.step_view(Adjudication.State.SUBMITTED, _Adjudicating.give_back)
exclude_case = _Adjudicating.step_view(Adjudication.State.SUBMITTED, _Adjudicating.exclude)


def _background(adjudication: Adjudication, disputed: list[Dispute]) -> dict[str, Any]:
    """What the screen shows of the case beside the answers to settle. Whatever is a reader's goes by letter."""
    case, screens = adjudication.case, assignments_of(disputed)
    comments = {(letter, read.comment) for each in disputed for letter, read in each.reads.items() if read.comment}
    returned = {assignment.returned for own in screens.values() for assignment in own}
    returned.update(Manuscript.objects.filter(item__case=case).values_list("returned", flat=True))
    agreed = Reference.objects.current().filter(item__case=case, source=Reference.Source.CONSENSUS)
    return {
        "case": case,
        "is_review": all(dispute.is_review for dispute in disputed),
        "can_be_returned": adjudicating.can_be_returned(disputed),
        "overlays": {letter: [m for each in own for m in each.measurements] for letter, own in screens.items()},
        "comments": [(letter, disputed[0].signatures(comment)) for letter, comment in sorted(comments)],
        "returned": sorted(returned - {""}),
        "settled": agreed.select_related("item__task").with_points().order_by("item__task", "item"),
    }
