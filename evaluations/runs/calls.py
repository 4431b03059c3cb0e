"""One call from claim to stored reply. No transaction is open while the model is being asked."""

import logging
import random
import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from annotations.cases import storage
from annotations.errors import Refusal
from annotations.tables.names import clean
from annotations.work import leases
from evaluations.llm.client import ask
from evaluations.llm.messages import CallError, Fault, Finish, Reply, Settings, Turn
from evaluations.parsing.instructions import format_answer
from evaluations.runs.baselines import BASELINES
from evaluations.runs.catalogue import endpoint_of
from evaluations.runs.lifecycle import finish_if_done, pause_run
from evaluations.runs.models import Call, CallQuerySet, Model, Response
from evaluations.runs.prompts import Setup, first_question, images_of
from evaluations.runs.replies import join_turns, questions_of, read_reply

FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 600
_ATTEMPTS = {Fault.UNREACHABLE: 3, Fault.RATE_LIMITED: 8, Fault.OVERLOADED: 5, Fault.TIMEOUT: 3, Fault.MALFORMED: 3}
# These would befall every other call too, so the run waits for someone to mend the cause.
_PAUSING = {Fault.BAD_KEY, Fault.QUOTA, Fault.NOT_FOUND, Fault.UNREACHABLE}

logger = logging.getLogger(__name__)


@transaction.atomic
def claim_call(model_id: int, due: CallQuerySet) -> Call | None:
    """Lease the model's next due call, unless it has as many in flight as it may, over all workers."""
    model = Model.objects.select_for_update(no_key=True).get(pk=model_id)
    if model.calls.held().count() >= model.concurrency:
        return None
    return leases.claim(due.filter(model=model))


def make_call(call: Call) -> None:
    responses = Response.objects.select_related("item__case", "item__task", "run__model")
    if (response := responses.filter(pk=call.response_id).first()) is None:
        return  # Its case has just been erased.
    with leases.renewing(call):
        started = time.monotonic()
        try:
            turns, reply = _ask(response, call.turn)
        except CallError as error:
            _store_fault(call, response, error)
        except Refusal as error:
            _store_fault(call, response, CallError(Fault.REJECTED, str(error)))
        except Exception as error:
            # Left alone, a call that always crashes would be claimed again for ever.
            logger.exception("Call %s crashed", call.pk)
            message = f"ecgreview failed ({type(error).__name__}). The worker's log has the details."
            _store_fault(call, response, CallError(Fault.REJECTED, message))
        else:
            _store_reply(call, response, turns, reply, time.monotonic() - started)
    finish_if_done(response.run)


def _ask(response: Response, turn: int) -> tuple[list[Turn], Reply]:
    run, item = response.run, response.item
    run_task, setup = run.run_tasks.get(task=item.task_id), Setup.model_validate(run.settings)
    baseline = BASELINES[run.model.name] if run.model.kind == Model.Kind.BASELINE else None
    questions = [first_question(item, run_task.prompt, setup), *item.turns][: turn + 1]
    replies = (
        list(response.calls.filter(turn__lt=turn).order_by("turn").values_list("reply", flat=True)) if turn else []
    )
    images = () if baseline else tuple(images_of(item, setup))
    turns = [
        Turn(question, images if n == 0 else (), replies[n] if n < turn else None)
        for n, question in enumerate(questions)
    ]
    if baseline:
        return turns, Reply(format_answer(questions_of(item), baseline(item, run_task)))
    return turns, ask(endpoint_of(run.model), turns, Settings(setup.temperature, setup.max_tokens))


@transaction.atomic
def _store_reply(call: Call, response: Response, turns: list[Turn], reply: Reply, seconds: float) -> None:
    text = clean(reply.text)
    # The first reply to arrive is kept, even from a worker whose lease has lapsed: it has been paid for.
    first = (
        Call.objects.filter(pk=call.pk)
        .exclude(state=Call.State.DONE)
        .update(
            state=Call.State.DONE,
            lease_until=None,
            lease_token=None,
            attempts=call.attempts + 1,
            error="",
            prompt=turns[-1].text,
            reply=text,
            reasoning=clean(reply.reasoning),
            finish=reply.finish,
            model_version=clean(reply.model_version),
            settings_sent=reply.settings_sent,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            seconds=seconds,
            finished_at=timezone.now(),
        )
    )
    if not first:
        return
    response.images = [storage.digest(image.data) for image in turns[0].images]
    if call.turn < len(response.item.turns) and text.strip() and reply.finish != Finish.REFUSED:
        response.calls.create(model_id=call.model_id, run_id=call.run_id, turn=call.turn + 1)
    else:
        earlier = [turn.reply or "" for turn in turns[:-1]]
        # A dialogue that breaks off is graded on what was said before.
        read_reply(response, join_turns([*earlier, text]), Finish.COMPLETE if earlier else reply.finish)
    response.save()


@transaction.atomic
def _store_fault(call: Call, response: Response, error: CallError) -> None:
    attempts, held = call.attempts + 1, leases.still_held(call)
    released = {"lease_until": None, "lease_token": None, "attempts": attempts, "error": clean(str(error))}
    if attempts < _ATTEMPTS.get(error.kind, 1):
        backoff = FIRST_RETRY_SECONDS * 2 ** (attempts - 1) * random.uniform(1, 1.5)
        wait = min(max(backoff, error.retry_after or 0), _LONGEST_RETRY_SECONDS)
        held.update(not_before=timezone.now() + timedelta(seconds=wait), **released)
    elif error.kind in _PAUSING:
        if held.update(**released):
            pause_run(response.run, clean(str(error)))
    elif held.update(state=Call.State.FAILED, **released):
        response.status = Response.Status.FAILED
        response.save(update_fields=["status", "updated_at"])
