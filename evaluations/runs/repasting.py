"""Putting the right reply in place of a wrong paste, and withdrawing what people made of the wrong one."""

from django.utils import timezone

from annotations.errors import Refusal
from annotations.reads.answers import letter_of
from annotations.studies import audit
from annotations.studies.models import Member
from annotations.work import drafts
from evaluations.grading.models import Grade, Sheet
from evaluations.llm.messages import Finish, Reply
from evaluations.runs.lifecycle import resume_run
from evaluations.runs.models import Call, Response, Run
from evaluations.runs.models.desk import Correction, Resolution
from evaluations.runs.rereading import read_calls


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
        response.status, response.text, response.values = Response.Status.PENDING, "", {}
    else:
        read_calls(response, list(response.calls.order_by("turn")))
    response.save()
    Correction.objects.standing().filter(response=response).update(undone_at=timezone.now())
    for resolution in Resolution.objects.filter(response=response, state=Resolution.State.OPEN):
        drafts.close(resolution, Resolution.State.RELEASED)
    _withdraw_grades(response, [slug for slug, text in earlier.items() if response.values.get(slug) != text], member)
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
    unfinished = Sheet.objects.filter(item=response.item_id, field__slug__in=slugs).exclude(state=Sheet.State.SUBMITTED)
    for sheet in unfinished:
        for n, column in enumerate(sheet.columns):
            if response.pk in column:
                # What was typed about the wrong text must not come back under the right one.
                drafts.close(sheet, Sheet.State.RELEASED)
                sheet.typed = {
                    name: said for name, said in sheet.typed.items() if not name.startswith(f"{letter_of(n)}-")
                }
                sheet.first_marks.pop(str(response.pk), None)
                sheet.save(update_fields=["typed", "first_marks"])
    if count := Grade.objects.standing().filter(response=response, field__slug__in=slugs).update(superseded=True):
        audit.record(member.study, member.user, "grades.withdrawn", response, grades=count)
