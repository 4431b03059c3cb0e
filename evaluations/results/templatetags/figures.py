from typing import Literal
from urllib.parse import urlencode

from django import template
from django.template import RequestContext
from django.template.loader import render_to_string
from django.urls import reverse

from evaluations.results.figures.catalogue import FIGURES
from evaluations.results.figures.charts import alt_text
from evaluations.results.figures.drawing.images import MEDIA_TYPES
from evaluations.results.figures.material import Material, NotReady, Wanted
from evaluations.results.glossary import p_value
from evaluations.results.pages.frame import Filters
from evaluations.results.templatetags.once import once

register = template.Library()
register.filter(p_value)


@register.simple_tag(takes_context=True)
def figure(context: RequestContext, name: str, fold: Literal["", "open", "closed"] = "", **parts: object) -> str:
    """A figure under the page's filters, with its caption and downloads. Nothing, where it does not apply.

    With `fold`, it opens and closes under its title.
    """
    request = context["request"]
    filters = Filters.from_query(request.GET)
    chosen = {"source": filters.source, "condition": filters.condition}
    chosen |= {part: str(value) for part, value in parts.items() if value}
    own = {part: str(value) for part, value in chosen.items() if value}
    # The figures of one page share their scores, with each other and with the page's frame if it has one.
    if not hasattr(request, "figure_material"):
        try:
            results = request.frame.results if hasattr(request, "frame") else None
            request.figure_material = Material(request.study, filters.scope, results)
        except NotReady:
            return ""
    if not (outline := FIGURES[name](request.figure_material, Wanted(name, **own))):
        return ""
    query = urlencode([*own.items(), *filters.scope.parameters])
    urls = {each: f"{reverse('figures:image', args=[request.study.slug, name, each])}?{query}" for each in MEDIA_TYPES}
    values = [] if callable(outline.plot) else outline.plot.describe()
    shown = {"outline": outline, "alt": alt_text(outline.title, outline.subtitle, values), "urls": urls}
    return render_to_string("results/figure.html", shown | {"caption": once(context, outline.caption), "fold": fold})
