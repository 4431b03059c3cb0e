"""Storing how calls ended, and deciding what follows a fault: another try, a pause, or a failure."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

from django.db import transaction
from django.db.models import F, FloatField, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.timesince import timeuntil

from annotations.cases.changes import gathered
from annotations.tables.names import clean
from annotations.work import leases, sql
from annotations.work.models import Failure
from evaluations.llm.messages import CallError, Fault, Reply
from evaluations.runs import held_replies
from evaluations.runs.calls import CallAttempt, as_call_error
from evaluations.runs.handlers import Request, Unusable
from evaluations.runs.lifecycle import finish_if_done, pause_run
from evaluations.runs.limits import hold_back
from evaluations.runs.models import Call

FIRST_RETRY_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 900
_TRIES = {
    Fault.UNREACHABLE: 3,
    Fault.RATE_LIMITED: 8,
    Fault.OVERLOADED: 5,
    Fault.TIMEOUT: 3,
    Fault.MALFORMED: 3,
    Fault.BROKEN_OFF: 3,
    Fault.UNUSABLE: 3,
}
# These would befall every other call too, so the run waits for someone to mend the cause.
_PAUSING = {
    Fault.BAD_KEY,
    Fault.QUOTA,
    Fault.NOT_FOUND,
    Fault.UNREACHABLE,
    Fault.FORBIDDEN,
    Fault.OUTAGE,
    Fault.SUSPENDED,
}
# These may be one case's fault or a setting's. The run pauses once this many cases in a row have failed by them.
_CASES_BEFORE_PAUSE = {Fault.REJECTED: 5, Fault.BROKEN_OFF: 5, Fault.TIMEOUT: 5, Fault.MALFORMED: 5, Fault.TRUNCATED: 1}
_MOST_CALLS_A_CASE = 5
_RELEASED = {"lease_until": None, "lease_token": None}

logger = logging.getLogger(__name__)


def store(attempts: Sequence[CallAttempt]) -> None:
    """Commit ended attempts together, since waiting for the disk costs more than the writing does."""
    with gathered():
        # Whoever locks several calls does so in this order.
        for attempt in sorted(attempts, key=lambda attempt: attempt.call.pk):
            if attempt.error:
                _store_fault(attempt, attempt.error, leases.still_held(attempt.call))
            else:
                store_reply(attempt)
    for path in filter(None, (attempt.held_in for attempt in attempts)):
        held_replies.release(path)
    for run in {attempt.call.run for attempt in attempts}:
        finish_if_done(run)


def store_reply(attempt: CallAttempt) -> bool:
    """Keep the reply and hand it to the handler, inside a transaction. False if the call has a reply or is gone."""
    call, request, reply = attempt.call, attempt.request, attempt.reply
    assert request
    assert reply
    reply = replace(reply, text=clean(reply.text))
    usage = _usage(call, reply.input_tokens, reply.output_tokens)
    # This very reply may be in already, by another worker or just before an outage. Its cost counts once.
    new, which = "id = %s AND (finished_at IS NULL OR finished_at <> %s)", [call.pk, sql.moment(attempt.arrived_at)]
    # The first reply to arrive is kept, even from a worker whose lease has lapsed: it has been paid for.
    if not sql.update(Call, _record(attempt, request, reply), f"{new} AND state <> 'done'", which, added=usage):
        if usage:
            sql.update(Call, {}, new, which, added=usage)
        return False
    try:
        with transaction.atomic():
            try:
                attempt.handler.accept(call, request, reply)
            except Unusable as reason:
                _store_fault(attempt, CallError(Fault.UNUSABLE, str(reason)), Call.objects.filter(pk=call.pk))
    except Exception as error:
        _store_fault(attempt, as_call_error(error, call), Call.objects.filter(pk=call.pk))
    return True


def _record(attempt: CallAttempt, request: Request, reply: Reply) -> dict[str, object]:
    return {
        **_RELEASED,
        "state": Call.State.DONE,
        "attempts": attempt.call.attempts + 1,
        "error": "",
        "fault": "",
        "prompt": request.turns[-1].text,
        "reply": reply.text,
        "reasoning": clean(reply.reasoning),
        "finish": reply.finish,
        "model_version": clean(reply.model_version),
        "settings_sent": reply.settings_sent,
        "seconds": attempt.seconds,
        "finished_at": attempt.arrived_at,
    }


def _usage(call: Call, input_tokens: int, output_tokens: int) -> dict[str, float]:
    """Every reply is paid for, kept or not, so tokens and cost add up over a call's tries."""
    if not (input_tokens or output_tokens):
        return {}
    cost = call.model.cost_of(input_tokens, output_tokens)
    return {"input_tokens": input_tokens, "output_tokens": output_tokens, **({} if cost is None else {"cost": cost})}


def _store_fault(attempt: CallAttempt, error: CallError, row: QuerySet[Call]) -> None:
    call, message = attempt.call, clean(str(error))
    if error.kind != Fault.WITHHELD:
        logger.info("Call %s of run %s, to model %s, met a fault: %s", call.pk, call.run_id, call.model_id, error.kind)
        Failure.objects.create(work=Failure.Work.CALL, cause=error.kind)
    # An outage of our own is no try at the model.
    tries, asked_wait = call.attempts + (error.kind != Fault.OUTAGE), error.retry_after or 0
    changes: dict[str, object] = {
        **_RELEASED,
        "state": Call.State.QUEUED,
        "attempts": tries,
        "error": message,
        "fault": error.kind,
    }
    if error.uncounted:
        changes["uncounted_tries"] = F("uncounted_tries") + 1
    if any(error.tokens):
        changes["finished_at"] = timezone.now()
        for name, amount in _usage(call, *error.tokens).items():
            changes[name] = Coalesce(name, 0, output_field=FloatField()) + amount
    # Someone is waiting for a trial, and wants to see what went wrong.
    patient = not call.run.trial
    # A call that failed so before the run was resumed does not pause it again, or the run could never get past it.
    fails_again = error.kind in _CASES_BEFORE_PAUSE and call.fault == error.kind and not call.attempts
    passing = patient and not fails_again and tries < _TRIES.get(error.kind, 0)
    if passing and asked_wait <= _LONGEST_WAIT_SECONDS:
        backoff = FIRST_RETRY_SECONDS * 2 ** (tries - 1) * random.uniform(1, 1.5)
        again = timezone.now() + timedelta(seconds=max(backoff, asked_wait))
        if row.update(not_before=again, **changes) and (asked_wait or error.kind == Fault.RATE_LIMITED):
            hold_back(call.model, again)
    elif passing or (patient and error.kind in _PAUSING):
        if row.update(**changes):
            pause_run(call.run, f"{message} {_asked_to_wait(asked_wait)}" if passing else message)
    else:
        call.state = Call.State.WITHHELD if error.kind == Fault.WITHHELD else Call.State.FAILED
        if row.update(**changes | {"state": call.state}):
            attempt.handler.fail(call)
            if patient and attempt.request and not fails_again and _keeps_failing(call, error.kind):
                pause_run(call.run, _why_paused(call, error.kind, message))


def _why_paused(call: Call, kind: Fault, message: str) -> str:
    if kind == Fault.TRUNCATED:
        return message
    is_frozen = kind == Fault.REJECTED and call.run.calls.filter(state=Call.State.DONE).exists()
    advice = " This run keeps its settings, so to change one, start another." if is_frozen else ""
    return f"Several cases in a row have failed. {message}{advice}"


def _keeps_failing(call: Call, kind: Fault) -> bool:
    """Whether this call and those just before it in the queue have all failed in this way."""
    if kind not in _CASES_BEFORE_PAUSE:
        return False
    cases = _CASES_BEFORE_PAUSE[kind]
    earlier = call.run.calls.filter(pk__lte=call.pk).exclude(state=Call.State.WITHHELD).order_by("-pk")
    rows = earlier.values_list("fault", Coalesce("response__item__case", "pk"))[: cases * _MOST_CALLS_A_CASE]
    alike = [case for _, case in takewhile(lambda row: row[0] == kind, rows)]
    return len(set(alike)) >= cases or len(alike) == cases * _MOST_CALLS_A_CASE


def _asked_to_wait(seconds: float) -> str:
    now, span = timezone.now(), timedelta(seconds=min(seconds, 10**8))
    return f"It asks for a wait of {timeuntil(now + span, now)}."
