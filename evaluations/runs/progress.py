"""How far runs have got, what they have cost, and how long they will take."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Count, Max, Min, Q, Sum
from django.utils import timezone

from evaluations.runs.models import Call, Model, Response, Run
from evaluations.runs.models.runs import Pace

# The time left follows the replies of this last while, so that a pause or a change of limits is soon forgotten.
_RECENT = timedelta(minutes=2)
_STATUS_OF_CALL: dict[str, str] = {
    Call.State.QUEUED: Response.Status.PENDING,
    Call.State.DONE: Response.Status.ANSWERED,
    Call.State.FAILED: Response.Status.FAILED,
    Call.State.WITHHELD: Response.Status.WITHHELD,
}


@dataclass(frozen=True)
class Progress:
    """`counts` is of responses by status. A judge's run has none, so its calls stand in for them."""

    run: Run
    counts: Counter[str]
    spent: float | None = None
    """None unless some call had prices."""
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def ended(self) -> int:
        return self.total - self.counts[Response.Status.PENDING]

    @property
    def failed(self) -> int:
        return self.counts[Response.Status.FAILED]

    @property
    def summary(self) -> str:
        """Such as "170 answered, 10 unparsed"."""
        return ", ".join(f"{n:,} {status.label.lower()}" for status in Response.Status if (n := self.counts[status]))

    @cached_property
    def in_flight(self) -> int:
        return self.run.calls.held().filter(model=self.run.model_id).count()

    @cached_property
    def waiting_until(self) -> datetime | None:
        """The end of a wait that the provider has asked for."""
        if self.run.state != Run.State.RUNNING:
            return None
        pace = Pace.objects.filter(model=self.run.model_id, held_until__gt=timezone.now()).first()
        return pace.held_until if pace else None

    @cached_property
    def time_left(self) -> timedelta | None:
        """At the recent rate of replies. None until there is one, and for replies that are pasted by hand."""
        if self.run.state != Run.State.RUNNING or self.run.model.kind == Model.Kind.MANUAL:
            return None
        now = timezone.now()
        recent = Q(finished_at__gt=now - _RECENT)
        calls = self.run.calls.aggregate(
            left=Count("pk", filter=Q(state=Call.State.QUEUED)),
            replies=Count("pk", filter=recent),
            first=Min("finished_at", filter=recent),
            slowest=Max("seconds", filter=recent),
        )
        if not calls["replies"]:
            return None
        span: timedelta = now - calls["first"] + timedelta(seconds=calls["slowest"] or 0)
        return span * int(calls["left"]) / int(calls["replies"])

    def errors(self) -> list[tuple[str, int]]:
        """The commonest reasons why calls have failed, were withheld or are waiting to be tried again."""
        errors = self.run.calls.exclude(error="").values_list("error").annotate(n=Count("*"))
        return list(errors.order_by("-n", "error")[:5])


def progress_of(runs: Sequence[Run]) -> list[Progress]:
    counts: dict[int, Counter[str]] = {run.pk: Counter() for run in runs}
    for run_id, status, n in Response.objects.filter(run__in=runs).values_list("run", "status").annotate(Count("pk")):
        counts[run_id][status] = n
    judging = [run for run in runs if run.purpose == Run.Purpose.JUDGING]
    for run_id, state, n in Call.objects.filter(run__in=judging).values_list("run", "state").annotate(Count("pk")):
        counts[run_id][_STATUS_OF_CALL[state]] = n
    sums = Sum("cost"), Sum("input_tokens"), Sum("output_tokens")
    usages = {row[0]: row[1:] for row in Call.objects.filter(run__in=runs).values_list("run").annotate(*sums)}
    return [Progress(run, counts[run.pk], *usages.get(run.pk, ())) for run in runs]
