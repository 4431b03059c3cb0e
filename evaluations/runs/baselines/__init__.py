"""The built-in models. They answer in text, through the same workers and parser as any other."""

from collections.abc import Callable

from annotations.cases.models import Item
from annotations.reads.answers import Value
from evaluations.runs.baselines import majority, rules
from evaluations.runs.models import RunTask

MAJORITY = "majority-baseline"
RULE_BASED = "rule-based"

BASELINES: dict[str, Callable[[Item, RunTask], dict[str, Value]]] = {
    MAJORITY: lambda item, run_task: majority.answer(item, run_task.commonest),
    RULE_BASED: lambda item, run_task: rules.answer(item),
}
