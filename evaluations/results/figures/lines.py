"""The figures with a curve for each model."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

from evaluations.encoders.models import Fit
from evaluations.results.curves import Curve, curves
from evaluations.results.evidence import Entrant
from evaluations.results.figures.charts import Axis, Panel, Panels, Series, Value
from evaluations.results.figures.material import Draft, Material, NothingToDraw, Wanted, best_first, label_title
from evaluations.results.figures.scatters import DIAGONAL, LeftOut
from evaluations.results.figures.wording import (
    caveats,
    interval_method,
    listed,
    sample_size,
    term_of,
    value_of,
    why_undefined,
    written,
)
from evaluations.results.glossary import SHARE
from evaluations.results.scores import Score

Points = list[tuple[float, float]]
_MOST_PANELS = 48
# Finer than a printer can show, and it keeps a snapshot of thousands of cases small.
_DIGITS, _STEP = 4, 0.002


def roc(material: Material, wanted: Wanted) -> Draft | None:
    def panel(title: str, found: list[Curve], series: list[Series]) -> Panel:
        x, y = Axis(title="1 − specificity", span=(0, 1)), Axis(title="Sensitivity", span=(0, 1))
        return Panel(title=title, x=x, y=y, series=series, guide=DIAGONAL)

    caption = "Sensitivity against the false-positive rate, as the threshold on a model’s probabilities falls."
    return _by_label(material, wanted, "auroc", "ROC curves", caption, lambda curve: curve.roc, panel)


def precision_recall(material: Material, wanted: Wanted) -> Draft | None:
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


def fractions(material: Material, wanted: Wanted) -> Draft | None:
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
            y = Axis(title=term_of(material, scores).name, span=(0.5, 1))
            panels.append(Panel(title="" if wanted.task else task.name, x=x, y=y, series=series))
    if not panels:
        return None
    method = f"Bars are {interval_method(material)}, set slightly apart; {sample_size(drawn)} in the test split."
    notes = [method, *left_out.notes]
    caption = "The macro AUROC of a linear probe on each frozen encoder, by how much of the training split it had."
    plot = Panels(panels=panels, notes=notes + caveats(material, drawn))
    return Draft("AUROC by training fraction", material.subject(wanted._replace(condition="")), caption, plot)


def _by_label(
    material: Material,
    wanted: Wanted,
    area: str,
    title: str,
    caption: str,
    points: Callable[[Curve], Points],
    panel: Callable[[str, list[Curve], list[Series]], Panel],
) -> Draft | None:
    field, areas = material.field(wanted), material.find(wanted, area)
    if not (field and areas):
        return None

    def plot() -> Panels:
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
            raise NothingToDraw
        shown = {score.key.entrant for score in drawn}
        notes = [f"{sample_size(drawn)}." + " The dashed line is chance." * any(each.guide for each in panels)]
        notes[0] += f" In brackets: {interval_method(material)}." * (len(panels) == 1)
        if others := [material.name(e) for e in material.find(wanted._replace(label=""), "accuracy") if e not in shown]:
            notes.append(f"Not drawn, for lack of probabilities: {listed(others)}.")
        if absent := [o.title for o in field.options if o.value not in by_label and not wanted.label]:
            notes.append(f"Undefined without probabilities for both positive and negative cases: {listed(absent)}.")
        if len(commonest) > _MOST_PANELS:
            notes.append(f"These are the {_MOST_PANELS} commonest of {len(commonest)} labels.")
        return Panels(panels=panels, notes=notes + caveats(material, drawn))

    return Draft(title, material.subject(wanted), caption, plot)


def _thinned(points: Points) -> Points:
    kept = points[:1]
    for point in points[1:-1]:
        if max(abs(point[0] - kept[-1][0]), abs(point[1] - kept[-1][1])) >= _STEP:
            kept.append(point)
    return [(round(x, _DIGITS), round(y, _DIGITS)) for x, y in (*kept, points[-1])]
