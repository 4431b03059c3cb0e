"""The figures that set one quantity against another, with a point for each model."""

from collections import defaultdict

from evaluations.results.costs import compute_costs
from evaluations.results.figures.charts import Axis, Panel, Panels, Series, Value
from evaluations.results.figures.material import Draft, Material, NothingToDraw, Scores, Wanted, best_first
from evaluations.results.figures.wording import (
    axis_of,
    caveats,
    interval_method,
    listed,
    sample_size,
    term_of,
    value_of,
    why_undefined,
    written,
)
from evaluations.results.glossary import POINTS
from evaluations.runs.models import Call
from evaluations.runs.templatetags.runs import dollars

DIAGONAL = ((0.0, 0.0), (1.0, 1.0))
_WIDEST_LINEAR = 20


class LeftOut:
    """The models that a figure cannot draw, by reason."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, reason: str, panel: str = "") -> None:
        self._names[reason].append(f"{name} in {panel}" if panel else name)

    @property
    def notes(self) -> list[str]:
        return [f"Not drawn: {listed(names)}. {reason}" for reason, names in self._names.items()]


def gap(material: Material, wanted: Wanted) -> Draft | None:
    pairs = {
        task.name: (material.find(one, "key_point_recall"), material.find(one, "holistic"))
        for task, one in material.each_task(material.one_source(wanted._replace(label="")))
    }
    caption = (
        "The grader’s overall mark against the share of key points covered. "
        "Above the dashed line, a model’s texts read better than they cover the reference."
    )
    return _against(material, wanted, "Holistic quality against key-point recall", caption, pairs, diagonal=True)


def consistency(material: Material, wanted: Wanted) -> Draft | None:
    pairs = {}
    for task, one in material.each_task(wanted._replace(label="")):
        fields = [field for field in task.field_list if wanted.field in ("", field.slug)]
        parts = {field.name: one._replace(field=field.slug) for field in fields} if wanted.task else {task.name: one}
        for name, part in parts.items():
            for agreement, accuracy in (("fleiss_kappa", "accuracy"), ("icc", "within_tolerance")):
                if name not in pairs and (found := material.find(part, agreement)):
                    pairs[name] = found, material.find(part, accuracy)
    caption = (
        "How often a model is right, against how far its repeats agree with each other beyond chance. "
        "A model at the lower right is consistently wrong."
    )
    return _against(material, wanted, "Accuracy against consistency", caption, pairs)


def cost(material: Material, wanted: Wanted) -> Draft | None:
    scores = best_first(material.headline(wanted))
    priced = Call.objects.filter(run__study=material.study, run__trial=False, cost__isnull=False)
    priced = priced.filter(response__item__task__slug=wanted.task) if wanted.task else priced.exclude(response=None)
    if not scores or not priced.filter(run__model__name__in={entrant.model for entrant in scores}).exists():
        return None
    metric = term_of(material, scores)

    def plot() -> Panels:
        costs = {
            entrant: spent.per_thousand
            for (entrant, task), spent in material.get(compute_costs).items()
            if task == wanted.task and spent.per_thousand is not None
        }
        series, left_out = [], LeftOut()
        for entrant, score in scores.items():
            name, value = material.name(entrant, wanted.condition), value_of(score.value, score.interval)
            if value and entrant in costs:
                point = Value(number=costs[entrant]), value
                text = f"{written(value, POINTS)} at {dollars(point[0].number)}"
                series.append(Series(name=name, mark=material.mark(entrant), points=[point], text=text))
            else:
                left_out.add(name, "The cost is not known for all responses." if value else why_undefined(score))
        if not series:
            raise NothingToDraw
        amounts = [each.points[0][0].number for each in series]
        log = 0 < min(amounts) * _WIDEST_LINEAR < max(amounts)
        title = "Cost of 1,000 responses (US dollars" + (", logarithmic)" if log else ")")
        x = Axis(title=title, span=() if log else (0,), unit="dollars", log=log)
        drawn = [score for entrant, score in scores.items() if entrant in costs]
        notes = [f"Bars are {interval_method(material)}; {sample_size(drawn)}.", *left_out.notes]
        panel = Panel(title="", x=x, y=axis_of(metric), series=series)
        return Panels(panels=[panel], notes=notes + caveats(material, drawn))

    caption = "What the scored responses cost, at the prices of the time. The upper left is best value."
    return Draft("Cost against score", material.subject(wanted, scores.values()), caption, plot)


def _against(
    material: Material,
    wanted: Wanted,
    title: str,
    caption: str,
    pairs: dict[str, tuple[Scores, Scores]],
    diagonal: bool = False,
) -> Draft | None:
    """A panel for each pair of an x and a y."""
    panels, drawn, left_out = [], [], LeftOut()
    pairs = {name: pair for name, pair in pairs.items() if all(pair)}
    for name, (xs, ys) in pairs.items():
        across, up, series = term_of(material, xs), term_of(material, ys), []
        for entrant, score in best_first(ys).items():
            model, other = material.name(entrant, wanted.condition), xs.get(entrant)
            x, y = other and value_of(other.value, other.interval), value_of(score.value, score.interval)
            if other and x and y:
                text = f"{up.name} {up.scale.write(y.number)}; {across.name} {across.scale.write(x.number)}"
                series.append(Series(name=model, mark=material.mark(entrant), points=[(x, y)], text=text))
                drawn += [score, other]
            else:
                lacking, metric = (other, across) if y else (score, up)
                reason = why_undefined(lacking) if lacking or diagonal else "No item has two answers."
                left_out.add(model, f"{metric.name}: {reason}", name if len(pairs) > 1 else "")
        x_axis = axis_of(across) if diagonal else Axis(title=f"Consistency ({across.name})", span=(0, 1))
        if series:
            guide = DIAGONAL if diagonal else None
            named = name if len(pairs) > 1 or name not in material.subject(wanted) else ""
            panels.append(Panel(title=named, x=x_axis, y=axis_of(up), series=series, guide=guide))
    if not panels:
        return None
    notes = [
        f"Bars are {interval_method(material)}; {sample_size(drawn)}." + " The dashed line is equality." * diagonal
    ]
    plot = Panels(panels=panels, notes=notes + left_out.notes + caveats(material, drawn))
    return Draft(title, material.subject(wanted, drawn), caption, plot)
