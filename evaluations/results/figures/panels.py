"""The figures that draw each model as a point or a curve on two axes."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

from evaluations.encoders.models import Fit
from evaluations.results.figures.charts import Axis, Panel, Panels, Series, Value
from evaluations.results.figures.material import (
    FigureOutline,
    Material,
    Wanted,
    axis_of,
    best_first,
    label_title,
    listed,
    sample_size,
    value_of,
    why_undefined,
    written,
)
from evaluations.results.glossary import POINTS, SHARE
from evaluations.results.lookup import Scores
from evaluations.results.scoring.costs import compute_costs
from evaluations.results.scoring.curves import Curve, curves
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.scores import Score
from evaluations.runs.models import Call
from evaluations.runs.templatetags.runs import dollars

DIAGONAL = ((0.0, 0.0), (1.0, 1.0))
_WIDEST_LINEAR = 20
Points = list[tuple[float, float]]
_MOST_PANELS = 48
# Finer than a printer can show, and it keeps a snapshot of thousands of cases small.
_DIGITS, _STEP = 4, 0.002


class LeftOut:
    """The models that a figure cannot draw, by reason."""

    def __init__(self) -> None:
        self._panels: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, name: str, reason: str, panel: str = "") -> None:
        self._panels[reason, name] += [panel] * bool(panel)

    @property
    def notes(self) -> list[str]:
        """Models that are missing from the same panels for the same reason share a note."""
        names: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
        for (reason, name), panels in self._panels.items():
            names[reason, tuple(panels)].append(name)
        return [
            f"Not drawn: {listed(own)}{' in ' * bool(panels)}{listed(panels)}. {reason}"
            for (reason, panels), own in names.items()
        ]


def gap(material: Material, wanted: Wanted) -> FigureOutline | None:
    pairs = {
        task.name: (material.find(one, "key_point_recall"), material.find(one, "holistic"))
        for task, one in material.each_task(material.one_source(wanted._replace(label="")))
    }
    caption = (
        "The grader’s overall mark against the share of key points covered. "
        "Above the dashed line, a model’s texts read better than they cover the reference."
    )
    return _against(material, wanted, "Holistic quality against key-point recall", caption, pairs, diagonal=True)


def consistency(material: Material, wanted: Wanted) -> FigureOutline | None:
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


def cost(material: Material, wanted: Wanted) -> FigureOutline | None:
    scores = best_first(material.headline(wanted))
    priced = Call.objects.filter(run__study=material.study, run__trial=False, cost__isnull=False)
    priced = priced.filter(response__item__task__slug=wanted.task) if wanted.task else priced.exclude(response=None)
    if not scores or not priced.filter(run__model__name__in={entrant.model for entrant in scores}).exists():
        return None
    metric = material.term_of(scores)

    def plot() -> Panels | None:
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
            return None
        amounts = [each.points[0][0].number for each in series]
        log = 0 < min(amounts) * _WIDEST_LINEAR < max(amounts)
        title = "Cost of 1,000 responses (US dollars" + (", logarithmic)" if log else ")")
        x = Axis(title=title, span=() if log else (0,), unit="dollars", log=log)
        drawn = [score for entrant, score in scores.items() if entrant in costs]
        notes = [f"Bars are {material.interval_method}; {sample_size(drawn)}.", *left_out.notes]
        panel = Panel(title="", x=x, y=axis_of(metric), series=series)
        return Panels(panels=[panel], notes=notes + material.caveats(drawn))

    caption = "What the scored responses cost, at the prices of the time. The upper left is best value."
    return FigureOutline("Cost against score", material.subject(wanted, scores.values()), caption, plot)


def _against(
    material: Material,
    wanted: Wanted,
    title: str,
    caption: str,
    pairs: dict[str, tuple[Scores, Scores]],
    diagonal: bool = False,
) -> FigureOutline | None:
    """A panel for each pair of an x and a y."""
    panels, drawn, left_out = [], [], LeftOut()
    pairs = {name: pair for name, pair in pairs.items() if all(pair)}
    for name, (xs, ys) in pairs.items():
        across, up, series = material.term_of(xs), material.term_of(ys), []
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
    notes = [f"Bars are {material.interval_method}; {sample_size(drawn)}." + " The dashed line is equality." * diagonal]
    plot = Panels(panels=panels, notes=notes + left_out.notes + material.caveats(drawn))
    return FigureOutline(title, material.subject(wanted, drawn), caption, plot)


def roc(material: Material, wanted: Wanted) -> FigureOutline | None:
    def panel(title: str, found: list[Curve], series: list[Series]) -> Panel:
        x, y = Axis(title="1 − specificity", span=(0, 1)), Axis(title="Sensitivity", span=(0, 1))
        return Panel(title=title, x=x, y=y, series=series, guide=DIAGONAL)

    caption = "Sensitivity against the false-positive rate, as the threshold on a model’s probabilities falls."
    return _by_label(material, wanted, "auroc", "ROC curves", caption, lambda curve: curve.roc, panel)


def precision_recall(material: Material, wanted: Wanted) -> FigureOutline | None:
    def steps(curve: Curve) -> Points:
        corners = pairwise(curve.precision_recall)
        return [point for (before, _), (recall, ppv) in corners for point in ((before, ppv), (recall, ppv))]

    def panel(title: str, found: list[Curve], series: list[Series]) -> Panel:
        x, y = Axis(title="Recall (sensitivity)", span=(0, 1)), Axis(title="Precision (PPV)", span=(0, 1))
        # Models that answered other cases have other levels of chance, and no one line is right for all.
        [level, *others] = {round(curve.prevalence, _DIGITS) for curve in found}
        return Panel(title=title, x=x, y=y, series=series, guide=None if others else ((0, level), (1, level)))

    caption = "Precision against recall, as the threshold falls. Chance gives the label’s prevalence."
    return _by_label(material, wanted, "auprc", "Precision-recall curves", caption, steps, panel)


def fractions(material: Material, wanted: Wanted) -> FigureOutline | None:
    fits = Fit.objects.filter(run__study=material.study, percent__isnull=False)
    columns = ("run__model__name", "run__condition", "probe__embeddings__condition", "percent")
    trained = {
        Entrant(model, name): (Entrant(model, images), percent)
        for model, name, images, percent in fits.values_list(*columns).distinct()
    }
    panels, drawn, left_out = [], [], LeftOut()
    for task, one in material.each_task(wanted._replace(condition="", field="", label="")):
        scores = material.find(one, "auroc")
        points: dict[Entrant, list[tuple[Value, Value]]] = defaultdict(list)
        for entrant in sorted(scores.keys() & trained.keys(), key=trained.__getitem__):
            (encoder, percent), score = trained[entrant], scores[entrant]
            if value := value_of(score.value, score.interval):
                points[encoder].append((Value(number=(percent or 0) / 100), value))
                drawn.append(score)
            else:
                left_out.add(material.name(entrant), why_undefined(score), task.name)
        series = [
            Series(
                name=material.name(encoder),
                mark=material.mark(encoder),
                points=own,
                text="; ".join(f"{SHARE.write(y.number)} at {x.number * 100:g}%" for x, y in own),
            )
            for encoder, own in sorted(points.items(), key=lambda pair: -pair[1][-1][1].number)
        ]
        if series:
            shares = sorted({x.number for own in points.values() for x, _ in own})
            x = Axis(title="Share of the training cases", span=(min(shares[0], 0.1), 1), unit="percent", log=True)
            y = Axis(title=material.term_of(scores).name, span=(0.5, 1))
            panels.append(Panel(title="" if wanted.task else task.name, x=x, y=y, series=series))
    if not panels:
        return None
    method = f"Bars are {material.interval_method}, set slightly apart; {sample_size(drawn)} in the test split."
    notes = [method, *left_out.notes]
    caption = "The macro AUROC of a linear probe on each frozen encoder, by how much of the training split it had."
    plot = Panels(panels=panels, notes=notes + material.caveats(drawn))
    return FigureOutline("AUROC by training fraction", material.subject(wanted._replace(condition="")), caption, plot)


def _by_label(
    material: Material,
    wanted: Wanted,
    area: str,
    title: str,
    caption: str,
    points: Callable[[Curve], Points],
    panel: Callable[[str, list[Curve], list[Series]], Panel],
) -> FigureOutline | None:
    field, areas = material.field(wanted), material.find(wanted, area)
    if not (field and areas):
        return None

    def plot() -> Panels | None:
        by_label: dict[str, dict[Entrant, Curve]] = defaultdict(dict)
        for curve in material.get(curves, wanted.task, wanted.field, wanted.label):
            if wanted.shows(curve.entrant):
                by_label[curve.label][curve.entrant] = curve
        commonest = sorted(by_label, key=lambda label: -max(curve.prevalence for curve in by_label[label].values()))
        labels = [option.value for option in field.options if option.value in commonest[:_MOST_PANELS]]
        labels += [label for label in commonest[:_MOST_PANELS] if label not in labels]
        panels, drawn = [], list[Score]()
        for label in labels:
            found, series = by_label[label], []
            for entrant, score in best_first(material.find(wanted._replace(label=label), area)).items():
                if entrant in found and (value := value_of(score.value, score.interval)):
                    name, text = material.name(entrant, wanted.condition), f"{area.upper()} {written(value, SHARE)}"
                    curve_points = _thinned(points(found[entrant]))
                    series.append(Series(name=name, mark=material.mark(entrant), curve=curve_points, text=text))
                    drawn.append(score)
            if series:
                positives = max(score.positives or 0 for score in drawn[-len(series) :])
                heading = f"{label_title(field, label)} ({positives:,} positive)"
                panels.append(panel(heading, list(found.values()), series))
        if not panels:
            return None
        shown = {score.key.entrant for score in drawn}
        notes = [f"{sample_size(drawn)}." + " The dashed line is chance." * any(each.guide for each in panels)]
        notes[0] += f" In brackets: {material.interval_method}." * (len(panels) == 1)
        if others := [material.name(e) for e in material.find(wanted._replace(label=""), "accuracy") if e not in shown]:
            notes.append(f"Not drawn, for lack of probabilities: {listed(others)}.")
        if absent := [o.title for o in field.options if o.value not in by_label and not wanted.label]:
            notes.append(f"Undefined without probabilities for both positive and negative cases: {listed(absent)}.")
        if len(commonest) > _MOST_PANELS:
            notes.append(f"These are the {_MOST_PANELS} most common of {len(commonest)} labels.")
        return Panels(panels=panels, notes=notes + material.caveats(drawn))

    return FigureOutline(title, material.subject(wanted), caption, plot)


def _thinned(points: Points) -> Points:
    kept = points[:1]
    for point in points[1:-1]:
        if max(abs(point[0] - kept[-1][0]), abs(point[1] - kept[-1][1])) >= _STEP:
            kept.append(point)
    return [(round(x, _DIGITS), round(y, _DIGITS)) for x, y in (*kept, points[-1])]
