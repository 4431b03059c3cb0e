"""What a run would cost, at the prices set on its model."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from django.db.models import Avg

from annotations.cases.models import Item
from evaluations.runs.models import Call
from evaluations.runs.plans import Asked, Plan
from evaluations.runs.prompts import first_question

# Round figures for a model that has not been tried. Providers charge from about 1,100 tokens for a page.
BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1500
REPLY_TOKENS = 500
_ITEMS_SIZED = 10


@dataclass(frozen=True)
class Estimate:
    cost: float
    measured: bool
    """Whether every task's tokens come from replies of this model, and none from round figures."""


def estimate(plan: Plan) -> Estimate | None:
    """None for a model without prices."""
    if not plan.model.has_prices:
        return None
    by_task: dict[int, list[Asked]] = defaultdict(list)
    for asked in plan.sent:
        by_task[asked.task].append(asked)
    measured = _tokens_so_far(plan)
    tokens_in = tokens_out = 0.0
    for task, items in by_task.items():
        question, reply = measured.get(task) or _round_figures(plan, items)
        # Each turn of a dialogue sends the question and the earlier replies again.
        tokens_in += sum(one.turns * question + one.turns * (one.turns - 1) / 2 * reply for one in items)
        tokens_out += sum(one.turns * reply for one in items)
    cost = plan.model.cost_of(tokens_in * plan.repeats, tokens_out * plan.repeats)
    return Estimate(cost or 0, by_task.keys() <= measured.keys())


def _tokens_so_far(plan: Plan) -> dict[int, tuple[float, float]]:
    """By task, the mean tokens in and out of this model's first turns under this condition, trials included."""
    calls = Call.objects.filter(
        run__in=plan.scope.study.runs.answering().filter(model=plan.model, condition=plan.condition),
        state=Call.State.DONE,
        turn=0,
        input_tokens__gt=0,
    )
    means = calls.values_list("response__item__task").annotate(Avg("input_tokens"), Avg("output_tokens"))
    return {task: (question, reply) for task, question, reply in means}


def _round_figures(plan: Plan, asked: list[Asked]) -> tuple[float, float]:
    items = Item.objects.filter(pk__in=[one.item for one in asked[:_ITEMS_SIZED]])
    question = fmean(
        len(first_question(item, item.task.prompt, plan.setup).encode()) / BYTES_PER_TOKEN
        + (IMAGE_TOKENS * len(item.case.attachment_links.all()) if plan.setup.condition.image else 0)
        for item in items.prefetch_related("task__fields", "case__attachment_links")
    )
    return question, min(REPLY_TOKENS, plan.model.max_tokens or REPLY_TOKENS)
