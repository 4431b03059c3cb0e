"""The majority baseline never looks at a case. It gives the answer that is commonest among the task's references."""

from collections import Counter
from statistics import median
from typing import Any

from annotations.cases.models import Item
from annotations.reads.answers import Value
from annotations.reads.models import ListedPoint, Reference
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Task

_REPORT_POINTS = 3


def commonest_answers(task: Task) -> dict[str, Value]:
    """The mode of each field, the median of a number, and for a text the key points that references share most."""
    references = Reference.objects.current().filter(item__task=task, item__case__exclusion="")
    all_values = list(references.values_list("values", flat=True))
    answers: dict[str, Value] = {}
    for field in task.field_list:
        given: list[Any] = [values[field.slug] for values in all_values if field.slug in values]
        if field.is_text:
            listed = ListedPoint.objects.filter(reference__in=references, key_point__field=field)
            texts = Counter(listed.filter(key_point__negative=False).values_list("key_point__text", flat=True))
            shared = [text.rstrip(".") + "." for text in _by_frequency(texts) if texts[text] > 1]
            answers[field.slug] = " ".join(shared[:_REPORT_POINTS]) or "Normal ECG."
        elif given and field.kind == Kind.NUMBER:
            answers[field.slug] = median(given)
        elif given and field.kind == Kind.LABELS:
            answers[field.slug] = list(_by_frequency(Counter(map(tuple, given)))[0])
        elif given:
            answers[field.slug] = _by_frequency(Counter(given))[0]
    return answers


def answer(item: Item, commonest: dict[str, Value]) -> dict[str, Value]:
    return {
        field.slug: _among_options(item, field, commonest[field.slug]) if field.has_options else commonest[field.slug]
        for field in item.task.field_list
        if field.slug in commonest
    }


def _among_options(item: Item, field: Field, value: Value) -> Value:
    """An item with options of its own may not offer the commonest answer. Its first option then stands in."""
    offered = [option.value for option in item.options_of(field)]
    if isinstance(value, list):
        return value if set(value) <= set(offered) else offered[:1]
    return value if value in offered else offered[0]


def _by_frequency(counts: Counter[Any]) -> list[Any]:
    return sorted(counts, key=lambda value: (-counts[value], value))
