from collections.abc import Mapping
from typing import Any, Protocol

from django import template

from annotations.cases.models import Item
from annotations.reads.answers import Value
from annotations.studies.models import Field

register = template.Library()


class HasValues(Protocol):
    @property
    def values(self) -> Mapping[str, Value]: ...


@register.inclusion_tag("reads/answer.html")
def answer(item: Item, given: HasValues) -> dict[str, Any]:
    """The fields that an answer, read, reference or response has."""
    given = getattr(given, "answer", given)
    shown = [field_value(item, field, given) for field in item.task.field_list]
    return {"rows": [row for row in shown if row["text"] or row["points"]]}


@register.inclusion_tag("reads/value.html")
def field_value(item: Item, field: Field, given: HasValues) -> dict[str, Any]:
    value, titles = given.values.get(field.slug), {option.value: option.title for option in item.options_of(field)}
    if isinstance(value, list):
        text = "; ".join(titles.get(label, label) for label in value) or "None"
    elif isinstance(value, int | float):
        text = f"{value:g} {field.unit}".strip()
    else:
        text = titles.get(value, value) if value else ""
    points = [point for point in getattr(given, "points", ()) if point.field == field.slug]
    return {"field": field, "text": text, "points": points}
