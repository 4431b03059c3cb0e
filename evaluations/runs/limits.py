"""Claiming calls within a model's concurrency and rate, and each run's spending cap, over all workers."""

import math
import sys
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from annotations.work import leases, sql
from evaluations.runs.lifecycle import pause_run
from evaluations.runs.models import Call, Model, Run
from evaluations.runs.models.runs import Pace

# Calls may start this much ahead of an even pace, so that they can be claimed several at a time.
_SLACK = timedelta(seconds=1)
# After this many replies without a count of tokens, the server is taken never to give one.
_UNCOUNTED_REPLIES = 3
# The tokens in and out of a try without a count, until some call of the run has a cost.
_ASSUMED_TOKENS = (2000, 500)
_SPENDING = """SELECT COUNT(*), COUNT(cost), MAX(input_tokens), COALESCE(SUM(cost), 0), MAX(cost),
        (SELECT COALESCE(SUM(uncounted_tries), 0) FROM runs_call WHERE run_id = %s AND uncounted_tries > 0)
    FROM runs_call WHERE run_id = %s AND finished_at IS NOT NULL"""
_ANY_NUMBER = sys.maxsize
_GRACE = timedelta(seconds=leases.RENEW_SECONDS)


@transaction.atomic
def claim_calls(model_id: int, runs: Sequence[Run], most: int) -> list[Call]:
    """Lease as many of these runs' due calls as the limits allow, the first run's first."""
    # Whoever holds this row is alone in claiming the model's calls.
    pace, _ = Pace.objects.select_for_update(of=["self"]).select_related("model").get_or_create(model_id=model_id)
    model, now = pace.model, timezone.now()
    room = min(most, _room_in_flight(model), _room_in_pace(pace, now))
    claimed: list[Call] = []
    for run in runs:
        if len(claimed) >= room:
            break
        run.model = model
        claimed += leases.claim_several(run.calls.due(), min(room - len(claimed), _room_under_cap(run)))
    for call in claimed:
        call.model = model
    if claimed and model.requests_per_minute:
        pace.next_call_at = max(pace.next_call_at, now) + len(claimed) * _interval(model.requests_per_minute)
        pace.save(update_fields=["next_call_at"])
    return claimed


def delay_lapsed_calls(model_id: int) -> None:
    """Give the holder of a lapsed call a grace period to store or renew it, before it is paid for again.

    While the database is away every lease lapses, and not only those of workers that have died. The spending cap
    takes each for a lost reply.
    """
    now = timezone.now()
    lapsed = Call.objects.filter(model=model_id, lease_until__lte=now, not_before__lte=F("lease_until"))
    if lapsed.exists():
        with transaction.atomic():
            free = list(lapsed.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
            Call.objects.filter(pk__in=free).update(not_before=now + _GRACE, uncounted_tries=F("uncounted_tries") + 1)


def hold_back(model: Model, until: datetime) -> None:
    """The provider has asked for a wait, which goes for all of the model's calls and not just the one refused."""
    # Not inside the caller's transaction, which holds calls: a claim locks the pace first and calls second.
    later = Pace.objects.filter(Q(held_until=None) | Q(held_until__lt=until), model=model)
    transaction.on_commit(lambda: later.update(held_until=until), robust=True)


def _interval(requests_per_minute: int) -> timedelta:
    """Lengthened to make up for the slack, so that no minute has too many."""
    return (timedelta(minutes=1) + _SLACK) / requests_per_minute


def _room_in_flight(model: Model) -> int:
    # A baseline's answers are computed one after another, however many are claimed.
    return _ANY_NUMBER if model.kind == Model.Kind.BASELINE else model.concurrency - model.calls.held().count()


def _room_in_pace(pace: Pace, now: datetime) -> int:
    if pace.held_until and pace.held_until > now:
        return 0
    if not pace.model.requests_per_minute:
        return _ANY_NUMBER
    return (now + _SLACK - max(pace.next_call_at, now)) // _interval(pace.model.requests_per_minute) + 1


def _room_under_cap(run: Run) -> int:
    """How many more calls may start, if each of them and of those in flight costs the most that one has so far."""
    if run.spending_cap is None or run.model.kind != Model.Kind.LANGUAGE:
        return _ANY_NUMBER
    in_flight = run.calls.held().filter(model=run.model).count()
    # Read second, so that a call which ends between the two queries is counted twice, not missed.
    [(replies, priced, tokens, spent, highest, lost)] = sql.fetch(_SPENDING, [run.pk, run.pk])
    uncounted = lost + replies - priced
    assumed = uncounted * (highest or run.model.cost_of(*_ASSUMED_TOKENS) or 0)
    left = run.spending_cap - spent - assumed
    # A few replies say little about the next one's cost, so calls in flight never outnumber them.
    room: int = max(priced, 1)
    reason = f"Another call could pass its spending cap of {run.spending_cap:g}. Raise the cap to go on."
    if assumed:
        reason += f" The cap counts {assumed:.4g} for requests whose cost is unknown ({uncounted:,}), like time-outs."
    if not run.model.has_prices:
        room, reason = 0, f"{run.model} has no prices, so the spending cap cannot be kept. Set them, or remove the cap."
    elif replies >= _UNCOUNTED_REPLIES and not tokens:
        room, reason = 0, f"{run.model} does not count tokens, so the spending cap cannot be kept. Remove the cap."
    elif highest:
        room = min(room, math.floor(round(left / highest, 6)))
    elif left <= 0:
        room = 0
    if room <= 0 and not in_flight and run.calls.waiting().exists():
        pause_run(run, reason)
    return max(room - in_flight, 0)
