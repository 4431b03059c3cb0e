from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count

from evaluations.runs.models import Response, Run


@dataclass(frozen=True)
class Progress:
    run: Run
    counts: Counter[str]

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

    def errors(self) -> list[tuple[str, int]]:
        """The commonest reasons why calls have failed or are waiting to be tried again."""
        errors = self.run.calls.exclude(error="").values_list("error").annotate(n=Count("*"))
        return list(errors.order_by("-n", "error")[:5])


def progress_of(runs: Sequence[Run]) -> list[Progress]:
    counts: dict[int, Counter[str]] = {run.pk: Counter() for run in runs}
    for run_id, status, n in Response.objects.filter(run__in=runs).values_list("run", "status").annotate(Count("pk")):
        counts[run_id][status] = n
    return [Progress(run, counts[run.pk]) for run in runs]
