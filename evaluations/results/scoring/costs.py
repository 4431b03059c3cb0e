"""What the scored responses cost, in money, tokens and time."""

from collections import defaultdict
from dataclasses import dataclass
from math import fsum
from typing import NamedTuple

from django.db.models import Sum

from evaluations.results.scoring.cache import Pairs
from evaluations.results.scoring.evidence import Entrant, Evidence
from evaluations.runs.models import Call


@dataclass(frozen=True)
class Cost:
    """Totals over the responses that a model was called for, with all their turns and tries."""

    responses: int
    dollars: float | None
    """None unless every one of them was made at a known price."""
    input_tokens: int
    output_tokens: int
    seconds: float

    @property
    def per_thousand(self) -> float | None:
        return None if self.dollars is None else 1000 * self.dollars / self.responses


class _Usage(NamedTuple):
    dollars: float | None
    input_tokens: int
    output_tokens: int
    seconds: float | None


def compute_costs(evidence: Evidence) -> Pairs[tuple[Entrant, str], Cost]:
    """By model and task, where a blank task is all of them. Imported answers have no entry."""
    calls = Call.objects.filter(run__study=evidence.study, response__isnull=False, state=Call.State.DONE)
    totals = Sum("cost"), Sum("input_tokens"), Sum("output_tokens"), Sum("seconds")
    sums = calls.values_list("response").annotate(*totals)
    used = {response: _Usage(*usage) for response, *usage in sums}
    usages = defaultdict(list)
    for replies in evidence.tasks:
        for pk, entrant in zip(replies.frame["pk"].tolist(), replies.entrant_at, strict=True):
            for task in (replies.task.slug, "") if pk in used else ():
                usages[entrant, task].append(used[pk])
    return {key: _total(each) for key, each in usages.items()}


def _total(usages: list[_Usage]) -> Cost:
    prices = [usage.dollars for usage in usages if usage.dollars is not None]
    return Cost(
        responses=len(usages),
        dollars=fsum(prices) if len(prices) == len(usages) else None,
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
        seconds=fsum(usage.seconds or 0 for usage in usages),
    )
