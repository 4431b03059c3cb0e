"""Manual runs: handing calls to the person who asks a chat website, and storing or correcting what they paste."""

from dataclasses import asdict, dataclass
from datetime import date

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from annotations.cases.changes import Change, gathered, items_changed
from annotations.cases.exposure import expose
from annotations.cases.models import Exposure
from annotations.errors import Refusal
from annotations.reads.answers import letter_of
from annotations.reads.references import lock
from annotations.studies import audit
from annotations.studies.models import Member
from annotations.work import drafts
from annotations.work.models import Draft
from evaluations.llm.messages import Finish, Reply
from evaluations.runs import outcomes
from evaluations.runs.calls import CallAttempt, prepare
from evaluations.runs.lifecycle import finish_if_done, require_current, resume_run
from evaluations.runs.models import Call, CallQuerySet, Response, Run
from evaluations.runs.models.manual import Correction, Paste, Resolution
from evaluations.runs.replies import read_calls


@dataclass(frozen=True)
class Pasted:
    text: str
    finish: Finish
    version: str
    asked_on: date

    @property
    def reply(self) -> Reply:
        settings = {"asked_on": self.asked_on.isoformat()}
        return Reply(self.text, self.finish, model_version=self.version, settings_sent=settings)


def response_of(call: Call) -> Response:
    assert call.response, "Only a judge's calls have no response, and a chat website cannot judge."
    return call.response


def attempt_at(call: Call) -> CallAttempt:
    """The call as a worker would send it, or the reason why it may not be sent."""
    return prepare([call])[0]


def standing_pastes(run: Run) -> QuerySet[Paste]:
    return Paste.objects.filter(call__run=run, state=Paste.State.SUBMITTED)


def next_paste(member: Member, run: Run) -> Paste | None:
    """The member's open screen, or a new one. Not a transaction, since an image may have to be drawn."""
    require_current(run)
    unfinished = member.pastes.filter(state=Paste.State.OPEN, call__in=run.calls.due())
    if present := unfinished.order_by("-call__turn", "opened_at").first():
        return present
    while call := _queue(member, run).first():
        attempt = attempt_at(call)
        if attempt.error:
            outcomes.store([attempt])
        elif paste := _open(member, call):
            return paste
    return None


@transaction.atomic
def reopen_paste(paste: Paste, member: Member) -> Paste:
    """A screen on which to correct a paste, which stands until that is submitted."""
    require_current(paste.call.run)
    case = lock(response_of(paste.call).item.case_id)
    if not standing_pastes(paste.call.run).filter(pk=paste.pk).exists():
        raise Refusal("That paste has already been corrected. Open the one that replaced it.")
    expose(member, [case.pk], list(Exposure.Kind))
    begun = member.pastes.filter(replaces=paste, state=Paste.State.OPEN).first()
    return begun or member.pastes.create(call=paste.call, replaces=paste, lease_until=drafts.lease_end())


def identical_to(paste: Paste, text: str) -> Paste | None:
    """The latest paste of the same words for another call of the study: the sign of a clipboard not renewed."""
    alike = Paste.objects.filter(member__study=paste.member.study_id, state=Paste.State.SUBMITTED, text=text)
    return alike.exclude(call=paste.call_id).order_by("closed_at").last() if text else None


def submit_paste(paste: Paste, pasted: Pasted) -> bool:
    """Store the reply. False if someone else's came first: this one is then kept, but does not count."""
    require_current(paste.call.run)
    attempt = attempt_at(paste.call)
    if not (attempt.request or paste.replaces):
        raise Refusal(f"{attempt.error} What you pasted is kept as a draft.")
    attempt.reply = pasted.reply
    counts = _store(paste, pasted, attempt)
    finish_if_done(paste.call.run)
    return counts


@transaction.atomic
def skip_paste(paste: Paste) -> None:
    if drafts.close(paste, Paste.State.SKIPPED):
        audit.record(paste.member.study, paste.member.user, "paste.skipped", paste)


@gathered()
def _store(paste: Paste, pasted: Pasted, attempt: CallAttempt) -> bool:
    member, call = paste.member, paste.call
    lock(response_of(call).item.case_id)
    paste.refresh_from_db(fields=["state"])
    if not paste.is_open:
        return paste.state == Paste.State.SUBMITTED
    if paste.replaces_id:
        counts = bool(standing_pastes(call.run).filter(pk=paste.replaces_id).update(state=Paste.State.REVISED))
        if counts:
            replace_reply(call, pasted.reply, member)
    else:
        counts = outcomes.store_reply(attempt)
    drafts.close(paste, Paste.State.SUBMITTED if counts else Paste.State.RELEASED, **asdict(pasted))
    if counts:
        audit.record(member.study, member.user, "paste.corrected" if paste.replaces_id else "paste.submitted", paste)
        # The chat is on this person's screen, so its next question must not go to anyone else.
        if following := call.run.calls.due().filter(response=call.response_id).first():
            _open(member, following)
    return counts


@transaction.atomic
def _open(member: Member, call: Call) -> Paste | None:
    """None if someone else got there first."""
    case = lock(response_of(call).item.case_id)
    if not _queue(member, call.run).filter(pk=call.pk).exists():
        return None
    # They are about to watch a named model answer.
    expose(member, [case.pk], list(Exposure.Kind))
    own = member.pastes.filter(call=call)
    return own.filter(state=Paste.State.OPEN).first() or member.pastes.create(call=call, **drafts.opening(own))


def _queue(member: Member, run: Run) -> CallQuerySet:
    """Dialogues that have begun come first. A case's questions and repeats follow each other, sharing its images."""
    taken = Paste.objects.held().filter(call=OuterRef("pk"), member__is_lead=True).exclude(member=member)
    skipped = drafts.skipped_last(member.pastes.filter(call=OuterRef("pk")))
    order = ("-turn", "response__item__case__random_order", "response__item", "response__repeat")
    return run.calls.due().filter(~Exists(taken)).order_by(skipped, *order)


def replace_reply(call: Call, reply: Reply, member: Member) -> None:
    """The caller holds the case's lock. The prompt and images stay on record as they were first sent."""
    row = Call.objects.filter(pk=call.pk)
    reworded = not row.filter(reply=reply.text, finish=reply.finish).exists()
    row.update(
        reply=reply.text, finish=reply.finish, model_version=reply.model_version, settings_sent=reply.settings_sent
    )
    if not reworded:
        return
    response = Response.objects.get(calls=call)
    earlier = response.values
    if _has_turns_left(response, call, ends=reply.finish == Finish.REFUSED or not reply.text):
        response.status, response.text, response.values, response.inferred = Response.Status.PENDING, "", {}, []
    else:
        read_calls(response, list(response.calls.order_by("turn")))
    response.save()
    Correction.objects.standing().filter(response=response).update(undone_at=timezone.now())
    for resolution in Resolution.objects.filter(response=response, state=Resolution.State.OPEN):
        drafts.close(resolution, Resolution.State.RELEASED)
    _withdraw_grades(response, [slug for slug, text in earlier.items() if response.values.get(slug) != text], member)
    items_changed(member.study, [response.item], Change.RESPONSES)
    if Run.objects.filter(pk=call.run_id, state=Run.State.FINISHED).exists() and call.run.calls.waiting().exists():
        resume_run(call.run, member.user)


def _has_turns_left(response: Response, call: Call, ends: bool) -> bool:
    """A refusal ends a dialogue, so a correction may drop the question after it, or bring that back."""
    later = response.calls.filter(turn__gt=call.turn)
    if ends:
        if later.filter(state=Call.State.DONE).exists():
            raise Refusal("The dialogue went on after this reply, so it cannot have ended here.")
        later.delete()
    elif call.turn < len(response.item.turns) and not later.exists():
        response.calls.create(model_id=call.model_id, run_id=call.run_id, turn=call.turn + 1)
    return response.calls.exclude(state=Call.State.DONE).exists()


def _withdraw_grades(response: Response, slugs: list[str], member: Member) -> None:
    """They are kept, but no longer count, so the response returns to the graders' queue."""
    unfinished = response.item.sheets.filter(field__slug__in=slugs).exclude(state=Draft.State.SUBMITTED)
    for sheet in unfinished:
        for n, column in enumerate(sheet.columns):
            if response.pk in column:
                # What was typed about the wrong text must not come back under the right one.
                drafts.close(sheet, Draft.State.RELEASED)
                sheet.typed = {
                    name: said for name, said in sheet.typed.items() if not name.startswith(f"{letter_of(n)}-")
                }
                sheet.first_marks.pop(str(response.pk), None)
                sheet.save(update_fields=["typed", "first_marks"])
    if count := response.grades.standing().filter(field__slug__in=slugs).update(superseded=True):
        audit.record(member.study, member.user, "grades.withdrawn", response, grades=count)
