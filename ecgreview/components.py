"""The tags and form renderer of templates/components. Every template has them without loading anything."""

from dataclasses import dataclass

from django import template
from django.forms.renderers import TemplatesSetting
from django.template.loader import render_to_string

register = template.Library()


@dataclass(frozen=True)
class Column:
    heading: str
    css_class: str = ""
    unseen: bool = False


@register.filter
def numeric(heading: str) -> Column:
    """A column that is aligned to the right. Its cells need the class `number`."""
    return Column(heading, "number")


@register.filter
def unseen(heading: str) -> Column:
    """A column whose heading is only for screen readers, such as one of buttons."""
    return Column(heading, unseen=True)


@register.simple_block_tag
def table(
    content: str,
    *headings: str | Column,
    caption: str,
    css_class: str = "",
    scrolls: bool = True,
    label: str | None = None,
) -> str:
    """`{% table "Case" "Reads"|numeric caption="Cases" %}<tr>…</tr>{% endtable %}`.

    With headings, the block holds the rows. Without, it holds the table's own `thead` and `tbody` elements.
    The caption is for screen readers. With a `label`, such as "Table 2" or a blank one, it is shown after that label.
    A table that `scrolls` does so sideways where it is too wide, also by keyboard.
    """
    columns = [each if isinstance(each, Column) else Column(each) for each in headings]
    context = {"content": content, "columns": columns, "caption": caption, "css_class": css_class, "scrolls": scrolls}
    return render_to_string("components/table.html", context | {"label": label})


class Renderer(TemplatesSetting):
    """Gives `{{ form }}` and `{{ field.as_field_group }}` one look on every page."""

    form_template_name = "components/form.html"
    field_template_name = "components/field.html"
