"""What a run would ask, worked out before anything is stored or sent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet

from annotations.cases.models import Case, Item, ItemQuerySet
from annotations.errors import Refusal
from annotations.studies.models import Study, Task
from evaluations.runs.allowances import Cause, screens, withheld_cases
from evaluations.runs.conditions.scope import applicable, left_out
from evaluations.runs.models import CLEAN, Model
from evaluations.runs.prompts import Setup, setup_for
from evaluations.runs.selection import Selection

MAX_REPEATS = 100
MAX_TEMPERATURE = 2
_FEW = 2000


class Asked(NamedTuple):
    item: int
    task: int
    case: int
    turns: int


@dataclass
class Scope:
    """The items to ask. The runs of one launch share it, so that the cases are chosen and screened once."""

    study: Study
    tasks: Sequence[Task]
    selection: Selection = field(default_factory=Selection)
    _withheld: dict[tuple[object, ...], dict[int, Cause]] = field(default_factory=dict, init=False)

    @property
    def items(self) -> ItemQuerySet:
        """Before the selection, in the study's random order, so that a run that stops early is a fair sample."""
        return Item.objects.included(self.study).filter(task__in=self.tasks).order_by("case__lot", "pk")

    @cached_property
    def cases(self) -> set[int]:
        return self.selection.among(self._cases_of(self.items))

    def asked_under(self, setup: Setup) -> list[Asked]:
        rows = applicable(self._narrowed, setup).values_list("pk", "task", "case", "turns")
        return [Asked(item, task, case, 1 + len(turns)) for item, task, case, turns in rows if case in self.cases]

    def left_out_under(self, setup: Setup) -> dict[str, int]:
        """By reason, how many items the condition would change nothing for."""
        if not self.selection.narrows:
            return left_out(self.items, setup)
        cases, counts = sorted(self.cases), Counter[str]()
        for start in range(0, len(cases), _FEW):
            counts.update(left_out(self.items.filter(case__in=cases[start : start + _FEW]), setup))
        return dict(counts)

    def withheld_from(self, model: Model, setup: Setup) -> dict[int, Cause]:
        if not model.is_outside:
            return {}
        # A run goes on sending the metadata that it began with, whatever the study shows now.
        if (check := (screens(self.study, model), *setup.shown_metadata)) not in self._withheld:
            found = withheld_cases(self.study, model, self._cases_of(self._narrowed), setup.shown_metadata)
            self._withheld[check] = {case: cause for case, cause in found.items() if case in self.cases}
        return self._withheld[check]

    @property
    def _narrowed(self) -> ItemQuerySet:
        """A superset of the selection's items: a long list of ids is more than a query takes."""
        return self.items.filter(case__in=self.cases) if len(self.cases) <= _FEW else self.items

    def _cases_of(self, items: ItemQuerySet) -> QuerySet[Case]:
        return self.study.cases.filter(pk__in=items.order_by().values("case"))


@dataclass
class Plan:
    """One model under one condition. A `temperature` of None is the provider's default."""

    scope: Scope
    model: Model
    temperature: float | None
    condition: str = CLEAN
    repeats: int = 1
    spending_cap: float | None = None

    @cached_property
    def setup(self) -> Setup:
        usual = setup_for(self.scope.study, self.model, self.condition)
        return usual.model_copy(update={"temperature": self.temperature})

    @cached_property
    def asked(self) -> list[Asked]:
        return self.scope.asked_under(self.setup)

    @cached_property
    def left_out(self) -> dict[str, int]:
        return self.scope.left_out_under(self.setup)

    @cached_property
    def withheld(self) -> dict[int, Cause]:
        withheld = self.scope.withheld_from(self.model, self.setup)
        return {one.case: withheld[one.case] for one in self.asked if one.case in withheld}

    @cached_property
    def sent(self) -> list[Asked]:
        return [asked for asked in self.asked if asked.case not in self.withheld]

    @property
    def calls(self) -> int:
        return sum(asked.turns for asked in self.sent) * self.repeats

    def check(self) -> None:
        """Refuse a plan that could not be carried out as it reads."""
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise Refusal(f"A run has between 1 and {MAX_REPEATS} repeats.")
        if self.temperature is not None and not 0 <= self.temperature <= MAX_TEMPERATURE:
            raise Refusal(f"The temperature must be between 0 and {MAX_TEMPERATURE}.")
        if self.spending_cap is not None and not 0 < self.spending_cap < float("inf"):
            raise Refusal("A spending cap must be a number above 0.")
        if self.spending_cap and self.model.kind == Model.Kind.LANGUAGE and not self.model.has_prices:
            raise Refusal(f"{self.model} has no prices, so a cap could not hold. A site administrator can set them.")
        if not self.asked:
            if self.left_out:
                raise Refusal(f"The condition {self.condition} fits no item, because {' or '.join(self.left_out)}.")
            if self.scope.items.exists():
                raise Refusal("No case of these tasks has that tag or value.")
            raise Refusal("There is nothing to ask yet. Import cases first.")
        if not self.sent:
            raise Refusal(f"Every one of these cases may identify a patient, and is withheld from {self.model}.")
