"""What a judge would be asked and what that would cost, worked out before anything is stored or sent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from django.db.models import Avg, Exists, OuterRef, Q

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.studies.models import Field, Study, Task
from evaluations.grading.judge.briefs import TextKey, judge_inputs
from evaluations.grading.judge.judges import find_judge
from evaluations.grading.judge.models import Judge
from evaluations.grading.judge.prompt import write_prompt
from evaluations.grading.models import Grade
from evaluations.grading.selection import chosen, text_fields
from evaluations.llm.messages import Provider
from evaluations.runs.allowances import withheld_cases
from evaluations.runs.models import Call, Model, ResponseQuerySet, Run
from evaluations.runs.plans import BYTES_PER_TOKEN, CostEstimate, check_spending_cap

_PROMPTS_SIZED = 50
# Round figures for a judge that has not been tried.
_ANSWER_TOKENS, _TOKENS_PER_POINT = 100, 40
_MAKERS = (Provider.OPENAI, Provider.ANTHROPIC, Provider.GOOGLE)


class Lacking(NamedTuple):
    """Identical texts that lack the judge's grade. `twin` is its grade of the same words, which needs no call."""

    responses: list[int]
    field: Field
    case: int
    twin: int | None

    @property
    def text(self) -> TextKey:
        return TextKey(self.responses[0], self.field.pk)


def judgeable(study: Study, field: Field, development: bool = False) -> ResponseQuerySet:
    """The chosen responses that have this text, on items with a reference for it. A non-answer needs no judge."""
    references = Reference.objects.current().filter(
        Q(values__has_key=field.slug) | Q(listings__key_point__field=field), item=OuterRef("item")
    )
    responses = chosen(study, development)
    return responses.filter(Exists(references), item__task=field.task_id, values__has_key=field.slug)


@dataclass
class JudgePlan:
    study: Study
    model: Model
    tasks: Sequence[Task]
    spending_cap: float | None = None
    development: bool = False
    """The replies to development cases, in place of those to test cases."""
    constrained: bool = False

    @cached_property
    def judge(self) -> Judge | None:
        return find_judge(self.study, self.model, constrained=self.constrained)

    @cached_property
    def fields(self) -> list[Field]:
        return [field for field in text_fields(self.study) if field.task_id in {task.pk for task in self.tasks}]

    @cached_property
    def lacking(self) -> list[Lacking]:
        """In the study's random order of cases, across all models, so that a judge that stops early is fair."""
        items = (
            Item.objects.filter(task__in=self.tasks)
            .order_by("case__random_order", "case")
            .values_list("case", flat=True)
        )
        place = {case: n for n, case in enumerate(items)}
        found = [each for field in self.fields for each in self._lacking(field)]
        return sorted(found, key=lambda each: place.get(each.case, len(place)))

    @cached_property
    def withheld(self) -> list[Lacking]:
        cases = self.study.cases.filter(pk__in=Item.objects.filter(task__in=self.tasks).values("case"))
        kept_home = withheld_cases(self.study, self.model, cases, judging=True)
        return [each for each in self.lacking if not each.twin and each.case in kept_home]

    @cached_property
    def sent(self) -> list[Lacking]:
        kept_home = {each.case for each in self.withheld}
        return [each for each in self.lacking if not each.twin and each.case not in kept_home]

    @property
    def replies(self) -> int:
        """How many would get a grade."""
        return sum(len(each.responses) for each in self.lacking) - sum(len(each.responses) for each in self.withheld)

    @cached_property
    def displaced(self) -> Judge | None:
        counting = Judge.objects.in_order(self.study, self.development).first()
        return None if counting == self.judge else counting

    @cached_property
    def estimate(self) -> CostEstimate | None:
        """None for a model without prices. It leaves out the answers that will have to be asked for again."""
        if not self.model.has_prices or not self.sent:
            return None
        sample = [each.text for each in self.sent[:_PROMPTS_SIZED]]
        if not (briefs := [given.brief for given in judge_inputs(self.study, self.judge, sample).values()]):
            return None
        question = fmean(len(write_prompt(brief).encode()) for brief in briefs) / BYTES_PER_TOKEN
        earlier = self.study.runs.filter(model=self.model, purpose=Run.Purpose.JUDGING)
        clean = Call.objects.filter(run__in=earlier, state=Call.State.DONE, attempts=1, output_tokens__gt=0)
        measured = clean.aggregate(mean=Avg("output_tokens"))["mean"]
        answer = measured or _ANSWER_TOKENS + _TOKENS_PER_POINT * fmean(len(brief.points) for brief in briefs)
        return CostEstimate(len(self.sent) * (self.model.cost_of(question, answer) or 0), bool(measured))

    def check(self) -> None:
        if self.model.kind != Model.Kind.LANGUAGE:
            raise Refusal(f"{self.model} cannot judge. Choose a language model that ecgreview can call.")
        if not self.fields:
            raise Refusal("None of these tasks has a text field, so there is nothing to judge.")
        check_spending_cap(self.model, self.spending_cap)
        if not any(judgeable(self.study, field, self.development).exists() for field in self.fields):
            if self.development:
                raise Refusal("No development case has both a reference and a reply. Start a development run first.")
            raise Refusal("There is nothing to judge yet. An item needs a reference and a model’s reply.")

    def _lacking(self, field: Field) -> list[Lacking]:
        its_grades = self.judge.its_grades if self.judge else Q(pk__in=[])
        complete = Grade.objects.complete().filter(its_grades, field=field)
        waiting = judgeable(self.study, field, self.development).exclude(pk__in=complete.values("response"))
        groups = defaultdict(list)
        for pk, item, case, values in waiting.order_by("item", "pk").values_list("pk", "item", "item__case", "values"):
            groups[item, case, values[field.slug].strip()].append(pk)
        beside = complete.filter(response__item__in=waiting.values("item"))
        twins = {
            (item, values.get(field.slug, "").strip()): pk
            for pk, item, values in beside.values_list("pk", "response__item", "response__values")
        }
        return [Lacking(ids, field, case, twins.get((item, text))) for (item, case, text), ids in groups.items()]


def bias_warning(study: Study, model: Model, development: bool = False) -> str:
    """A model favours its own replies and its family's. Blank if the study has neither."""
    runs = Run.objects.filter(pk__in=chosen(study, development).values("run"))
    judged = list(Model.objects.filter(pk__in=runs.values("model")))
    names = {model.name.casefold(), model.model_id.casefold()} - {""}
    if itself := [other.name for other in judged if names & {other.name.casefold(), other.model_id.casefold()}]:
        return f"{model} judges its own replies ({', '.join(itself)}). Models favour their own, even unnamed."
    if model.provider in _MAKERS and (kin := [other.name for other in judged if other.provider == model.provider]):
        return f"{model} has the same provider as {', '.join(kin)}. Models favour the replies of their own family."
    return ""


def coverage(study: Study, judges: Sequence[Judge], development: bool = False) -> tuple[int, dict[Judge, int]]:
    """How many texts there are to judge, and how many of them each judge has graded by the present reference."""
    total, graded = 0, dict.fromkeys(judges, 0)
    for field in text_fields(study):
        texts = judgeable(study, field, development)
        total += texts.count()
        for judge in judges:
            complete = Grade.objects.complete().filter(judge.its_grades, field=field)
            graded[judge] += texts.filter(pk__in=complete.values("response")).count()
    return total, graded
