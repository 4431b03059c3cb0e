"""The figures by name, and the set of them that a report holds."""

from collections.abc import Callable, Iterator

from annotations.studies.definitions import Kind
from annotations.studies.models import Study
from evaluations.results.figures import design, forests, heat_maps, panels, strips
from evaluations.results.figures.charts import Chart
from evaluations.results.figures.material import FigureOutline, Material, Wanted
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.revisions import one_moment
from evaluations.results.scoring.scope import EVERYTHING, Scope

FIGURES: dict[str, Callable[[Material, Wanted], FigureOutline | None]] = {
    "leaderboard": forests.leaderboard,
    "intervals": forests.intervals,
    "robustness": forests.robustness,
    "subgroups": forests.subgroups,
    "heat_map": heat_maps.heat_map,
    "confusion": heat_maps.confusion,
    "gap": panels.gap,
    "consistency": panels.consistency,
    "cost": panels.cost,
    "roc": panels.roc,
    "precision_recall": panels.precision_recall,
    "fractions": panels.fractions,
    "design": design.design,
    "dimensions": strips.dimensions,
    "task_ranges": strips.task_ranges,
    "ranks": strips.ranks,
    "fields": strips.fields,
}
_MAIN = (
    "design",
    "leaderboard",
    "dimensions",
    "task_ranges",
    "ranks",
    "fields",
    "gap",
    "heat_map",
    "consistency",
    "robustness",
    "fractions",
)
"""A paper's main figures are the first of these that apply, each from the leading source of grades."""
_MOST_MAIN = 6
_OF_ONE_SOURCE = ("dimensions", "task_ranges", "ranks", "heat_map", "gap", "robustness", "cost")
"""A report draws these once, from the first source of grades that has them. Its tables have the other sources."""
_HEADLINES: dict[str, str] = {Kind.CHOICE: "accuracy", Kind.LABELS: "f1", Kind.NUMBER: "mae"}


def chart_of(material: Material, wanted: Wanted) -> Chart | None:
    """None where the figure does not apply, or no model has a value for it."""
    if not (outline := FIGURES[wanted.name](material, wanted)):
        return None
    if (plot := outline.plot() if callable(outline.plot) else outline.plot) is None:
        return None
    warnings = ["Simulated"] * material.study.simulated + ["Out of date"] * material.stale
    return Chart(
        title=outline.title,
        subtitle=outline.subtitle,
        caption=outline.caption,
        plot=plot,
        warnings=warnings,
        name=wanted.name,
    )


def chart_now(study: Study, scope: Scope, wanted: Wanted) -> Chart | None:
    """Always fresh, however long it takes."""
    return chart_of(Material(study, scope, wait=True), wanted)


def study_charts(study: Study, scope: Scope = EVERYTHING) -> list[Chart]:
    """Those of a report that apply to this study, always fresh. The main ones come first, in a paper's order."""
    with one_moment():
        material = Material(study, scope, wait=True)
        charts = [chart_of(material, wanted) for wanted in _of_a_report(material)]
    # Figures of closed tasks are the same whoever graded the others.
    distinct = list({chart.model_dump_json(): chart for chart in charts if chart}.values())
    firsts = {chart.name: chart for chart in reversed(distinct)}
    main = [firsts[name] for name in _MAIN if name in firsts][:_MOST_MAIN]
    others = [c for c in distinct if c not in main and (c.name not in _OF_ONE_SOURCE or c is firsts[c.name])]
    return [chart.model_copy(update={"main": True}) for chart in main] + others


def _of_a_report(material: Material) -> Iterator[Wanted]:
    sources = {score.key.source for score in material.results.scores if score.value is not None}
    graded = [source for source in material.sources if source in sources - {Source.REFERENCE}]
    for source in graded or [Source.REFERENCE]:
        yield from (Wanted(name, source=source) for name in ("leaderboard", *_OF_ONE_SOURCE))
    yield from (Wanted("design"), Wanted("fractions"))
    for task in material.tasks.values():
        yield from (Wanted(name, task.slug) for name in ("fields", "consistency"))
        for field in task.field_list:
            if not field.is_text:
                yield Wanted("intervals", task.slug, field.slug, metric=_HEADLINES[field.kind])
            yield from (Wanted(name, task.slug, field.slug) for name in ("roc", "precision_recall"))
