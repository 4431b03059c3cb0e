"""Reads the evidence from the database, leaving out whatever has not changed since this process last read it.

Work goes on meanwhile, so rows that no longer fit what an earlier query read are passed over. The revision has then
risen, and they are read next time.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Case, Expression, F, Func, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Cast, Coalesce

from annotations.cases.models import Item
from annotations.reads.models import ListedPoint, Reference
from annotations.studies.definitions import Kind
from annotations.studies.models import Study, Task
from evaluations.clinicians.models import Arm, Authorship, Group
from evaluations.grading.judge.models import Judge
from evaluations.grading.models import Grade, SampledItem, Sheet, Verdict
from evaluations.grading.selection import quotas_of
from evaluations.results.scoring import cache
from evaluations.results.scoring.evidence import Entrant, Evidence, ReferencedItem, Replies, Side, Status, effort_of
from evaluations.results.scoring.grades import CODES
from evaluations.results.scoring.revisions import Revision, current_revision
from evaluations.results.scoring.scope import EVERYTHING, Scope
from evaluations.runs.conditions.images import printed_rates
from evaluations.runs.models import Response, Run
from evaluations.stats.samples import Ints

_MOST_IDS_IN_A_QUERY = _BATCH = 10_000
_OF_VERDICTS, _NO_VERDICT = ("grade", "key_point", "code"), 255
_STATUSES = {status.name.lower(): status.value for status in Status}


class _Items(NamedTuple):
    by_task: dict[int, list[tuple[Any, ...]]]
    """For each item, in order, the first fields of its `ReferencedItem`."""
    strata: list[int]


class _Loaded(NamedTuple):
    replies: Replies
    grades_revision: int | None
    grades_read: Ints
    """Their ids, also of those that turned out not to count."""


def load_evidence(study: Study, scope: Scope = EVERYTHING) -> Evidence:
    revision, key = current_revision(study), f"items:{scope.query}"
    if (items := cache.held(revision, key, revision.shared)) is None:
        items = _load_items(revision.study, scope)
        cache.hold(revision, key, revision.shared, items, sum(map(len, items.by_task.values())))
    tasks = [_load_task(revision, scope, task, items.by_task.get(task.pk, [])) for task in revision.tasks]
    return Evidence(revision.study, scope, tasks, items.strata)


def load_runs(evidence: Evidence, entrants: Mapping[int, Entrant]) -> Evidence:
    """The same items with the replies of just these runs, whether or not they count. `entrants` is by run id."""
    scope, tasks = evidence.scope, []
    items = _load_items(evidence.study, scope)
    for task in (each.task for each in evidence.all_tasks):
        replies = _load_replies(task, scope, items.by_task.get(task.pk, []), task.items.all(), entrants)
        grades, _ = _load_grades(_Loaded(replies, None, np.empty(0, np.intp)), scope, task.items.all())
        tasks.append(replace(replies, grades=grades))
    return Evidence(evidence.study, scope, tasks, items.strata)


def _load_task(revision: Revision, scope: Scope, task: Task, items: list[tuple[Any, ...]]) -> Replies:
    key, stamp = f"task-{task.pk}:{scope.query}", (revision.shared, revision.of(task).answers)
    few = scope.subgroups and len(items) <= _MOST_IDS_IN_A_QUERY
    within = Item.objects.filter(pk__in=[item[0] for item in items]) if few else task.items.all()
    loaded: _Loaded | None = cache.held(revision, key, stamp)
    if loaded is None:
        loaded = _Loaded(_load_replies(task, scope, items, within), None, np.empty(0, np.intp))
    if loaded.grades_revision != (number := revision.of(task).grades):
        grades, read = _load_grades(loaded, scope, within)
        loaded = _Loaded(replace(loaded.replies, grades=grades), number, read)
        cache.hold(revision, key, stamp, loaded, len(items) + len(loaded.replies) * effort_of(task))
    return loaded.replies


def _load_items(study: Study, scope: Scope) -> _Items:
    # Sorted here, because databases differ in how they order text.
    columns = ("case__key", "task", "key", "pk", "case", "case__random_order", "case__patient", "options")
    items = sorted(Item.objects.included(study, scope.split.left_out).values_list(*columns))
    if scope.subgroups:
        admitted = {pk for pk, metadata in study.cases.values_list("pk", "metadata") if scope.admits(metadata)}
        items = [item for item in items if item[4] in admitted]
    first_cases: dict[str, str] = {}
    patient_of = {case: first_cases.setdefault(patient, case) if patient else case for case, *_, patient, _ in items}
    stratum_of = _strata([(patient_of[case], task) for case, task, *_ in items])
    patients = {patient: n for n, patient in enumerate(sorted(stratum_of, key=lambda key: (stratum_of[key], key)))}
    cases, by_task = {case: n for n, case in enumerate(patient_of)}, defaultdict(list)
    for n, (case, task, _, pk, case_pk, order, _, options) in enumerate(items):
        by_task[task].append((pk, n, cases[case], patients[patient_of[case]], case_pk, order, options))
    sizes = Counter(stratum_of.values())
    return _Items(by_task, [sizes[key] for key in sorted(sizes)])


def _strata(asked: list[tuple[str, int]]) -> dict[str, int]:
    """For each patient, the first of all the tasks that shared patients link to theirs."""
    group = {task: task for _, task in asked}
    first_task: dict[str, int] = {}
    for patient, task in asked:
        low, high = sorted((group[first_task.setdefault(patient, task)], group[task]))
        if low != high:
            group = {key: low if value == high else value for key, value in group.items()}
    return {patient: group[task] for patient, task in first_task.items()}


def _load_replies(
    task: Task,
    scope: Scope,
    items: list[tuple[Any, ...]],
    within: QuerySet[Item],
    entrants: Mapping[int, Entrant] | None = None,
) -> Replies:
    """Without their grades. They are of the runs that count, unless `entrants` names others."""
    if not items:
        return Replies(task, {}, {}, pd.DataFrame(), pd.DataFrame(), pd.DataFrame())
    questions, points = _load_references(task, scope, items, within)
    responses = (
        Response.objects.filter(run__in=entrants)
        if entrants
        else Response.objects.counting(task.study, scope.split.left_out)
    )
    responses = responses.filter(item__in=within)
    frame = _frame(
        responses,
        {"pk": int, "run": int, "item": int, "repeat": int, "status": object},
        values=_without_texts(task),
        probabilities=Cast("probabilities", TextField()),
        missing=Cast("missing", TextField()),
        inferred=Cast("inferred", TextField()),
    )
    frame = frame[frame["item"].isin(questions)]
    found = Run.objects.filter(pk__in=frame["run"].unique().tolist()).values_list("model__name", "condition", "pk")
    named = {pk: entrants[pk] if entrants else Entrant(model, condition) for model, condition, pk in sorted(found)}
    runs = {entrant: pk for pk, entrant in named.items()}
    # Over all cases, a model's test run and its development run are taken as one.
    frame = frame.assign(run=frame["run"].map({pk: runs[entrant] for pk, entrant in named.items()}).astype(int))
    referenced = [pk for pk, question in questions.items() if question.is_referenced]
    sides = _sides(runs)
    # A group is mostly given only some of the cases, so what it has not answered is not missing.
    of_models = [pk for entrant, pk in runs.items() if entrant not in sides]
    due = pd.MultiIndex.from_product([of_models, referenced], names=["run", "item"]).to_frame(index=False)
    absent = {"pk": 0, "repeat": 1, "status": "not_asked", "values": "{}", "probabilities": "{}", "missing": "[]"}
    absent["inferred"] = "[]"
    frame = frame.merge(due.astype(int), how="outer").fillna(absent).astype({"pk": int, "repeat": int})
    timed = Authorship.objects.filter(response__in=responses).values_list("response", "seconds") if sides else ()
    frame = frame.assign(
        seconds=frame["pk"].map(dict(timed)).astype(float),
        entrant=frame["run"].map({pk: place for place, pk in enumerate(runs.values())}),
        question=frame["item"].map(questions),
        item=frame["item"].map({pk: question.number for pk, question in questions.items()}),
        status=frame["status"].map(_STATUSES),
        chosen=~(frame["repeat"] > frame["run"].map(quotas_of(task.study))) | (frame["pk"] == 0),
        wrong_rate=frame["pk"].map(_wrong_rates(task, responses)),
        **{column: _decoded(frame[column]) for column in ("values", "probabilities", "missing", "inferred")},
    )
    frame = frame.sort_values(["entrant", "item", "repeat"], ignore_index=True)
    # The sample is drawn from the test cases, and says nothing of who grades the others.
    drawn = frozenset(SampledItem.objects.filter(task=task).values_list("item", flat=True))
    drawn = frozenset() if scope.is_development else drawn
    return Replies(task, questions, runs, frame, points, pd.DataFrame(), drawn or None, sides)


def _sides(runs: dict[Entrant, int]) -> dict[Entrant, Side]:
    arms = Arm.objects.filter(run__in=runs.values()).values_list("run", "group__name", "assisted", "group__design")
    found = {run: Side(name, assisted, design == Group.Design.REVISE) for run, name, assisted, design in arms}
    return {entrant: found[run] for entrant, run in runs.items() if run in found}


def _load_references(
    task: Task, scope: Scope, items: list[tuple[Any, ...]], within: QuerySet[Item]
) -> tuple[dict[int, ReferencedItem], pd.DataFrame]:
    references = Reference.objects.current().filter(item__in=within)
    references = references.blind() if scope.blind else references
    found = _frame(references, {"item": int}, truth=_without_texts(task), unknown=Cast("unknown", TextField()))
    truths = dict(
        zip(found["item"], zip(_decoded(found["truth"]), _decoded(found["unknown"]), strict=True), strict=True)
    )
    columns = {"pk": int, "field": int, "weight": float, "critical": bool, "negative": bool}
    points = _frame(
        ListedPoint.objects.filter(reference__in=references).order_by(),
        {"reference__item": int, "position": int, "category": object}
        | {f"key_point__{name}": kind for name, kind in columns.items()},
    ).set_axis(["item", "position", "category", *columns], axis=1)
    fields = defaultdict[int, tuple[int, ...]](tuple)
    for item, field in points[["item", "field"]].drop_duplicates().itertuples(index=False):
        fields[item] += (field,)
    described: list[Any] = [(*item, *truths.get(item[0], ({}, {})), fields[item[0]]) for item in items]
    questions = {each[0]: ReferencedItem(*each) for each in described}
    points["item"] = points["item"].map({pk: question.number for pk, question in questions.items()})
    return questions, points.dropna().astype({"item": int}).sort_values(["item", "position"], ignore_index=True)


def _wrong_rates(task: Task, responses: QuerySet[Response]) -> dict[int, int]:
    rates = printed_rates(task.study) if any(field.kind == Kind.NUMBER for field in task.field_list) else {}
    wrong = {image: rate.printed for image, rate in rates.items() if rate.printed != rate.measured}
    sent = responses.values_list("pk", "images") if wrong else []
    return {pk: wrong[image] for pk, images in sent for image in images if image in wrong}


def _load_grades(loaded: _Loaded, scope: Scope, within: QuerySet[Item]) -> tuple[pd.DataFrame, Ints]:
    """What a grade says never changes, so only those that are new are read."""
    replies, grades = loaded.replies, loaded.replies.grades
    texts = [field for field in replies.task.field_list if field.is_text]
    if not (texts and len(replies)):
        return grades, loaded.grades_read
    standing = Grade.objects.standing().filter(
        Judge.objects.counted_grades(replies.task.study, scope.is_development), field__in=texts
    )
    standing = standing.filter(response__item__in=within) if scope.subgroups else standing
    standing = standing.filter(blind=True) if scope.blind else standing
    if replies.drawn is not None:
        standing = standing.filter(Q(source=Grade.Source.JUDGE) | Q(response__item__sampled__isnull=False))
    ids = np.fromiter(standing.values_list("pk", flat=True), np.intp)
    new = ids[~np.isin(ids, loaded.grades_read)]
    added = _complete_grades(replies, standing.filter(pk__gte=int(new.min())) if len(new) else standing.none(), new)
    parts = [grades[grades["pk"].isin(ids)], added] if len(grades) else [added]
    return pd.concat(parts).sort_values(["row", "pk"], ignore_index=True), ids


def _complete_grades(replies: Replies, rows: QuerySet[Grade], ids: Ints) -> pd.DataFrame:
    """Those with these ids that are of one of the replies, and have a verdict on every present key point."""
    grades = _frame(
        rows,
        {"pk": int, "response": int, "field": int, "source": object, "blind": bool, "harm": float, "rank": float}
        | {"severity": object, "tags_asked": bool},
        tags=Cast("tags", TextField()),
        grader=Coalesce("grader__name", Value("")),
        sheet=Coalesce(Cast("sheet", TextField()), Value(""), output_field=TextField()),
        marks=Cast("marks", TextField()),
    )
    places = replies.frame[["pk", "item"]].rename(columns={"pk": "response"}).reset_index(names="row")
    grades = grades[grades["pk"].isin(ids)].merge(places).sort_values("pk", ignore_index=True)

    code = Case(*(When(value=value, then=code) for value, code in CODES.items()))
    given = _frame(Verdict.objects.filter(grade__in=rows).annotate(code=code), dict.fromkeys(_OF_VERDICTS, int))
    points = replies.points.loc[replies.points["item"].isin(grades["item"]), ["item", "field", "pk"]]
    points = points.rename(columns={"pk": "key_point"}).reset_index(names="place")
    wanted = grades[["pk", "item", "field"]].rename(columns={"pk": "grade"}).merge(points)
    wanted = wanted[["grade", "key_point", "place"]].merge(given, how="left").sort_values(["grade", "place"])
    codes = wanted["code"].fillna(_NO_VERDICT).to_numpy(np.uint8).tobytes()
    ends = np.searchsorted(wanted["grade"], grades["pk"], side="right").tolist()
    verdicts = [codes[start:end] for start, end in pairwise([0, *ends])]

    sheets = Sheet.objects.filter(pk__in=rows.values("sheet"), state=Sheet.State.SUBMITTED)
    shown = {pk: set(chain(*columns)) for pk, columns in sheets.values_list(Cast("pk", TextField()), "columns")}
    # An inherited grade was copied from an identical reply that was on the sheet.
    pairs = zip(grades["sheet"].tolist(), grades["response"].tolist(), strict=True)
    inherited = np.array([sheet in shown and response not in shown[sheet] for sheet, response in pairs], bool)
    grades = grades.assign(tags=_decoded(grades["tags"]))
    grades = grades.assign(marks=_decoded(grades["marks"]), verdicts=pd.Series(verdicts, dtype=object))
    return grades.assign(inherited=inherited)[np.array([_NO_VERDICT not in each for each in verdicts], bool)]


def _frame(rows: QuerySet[Any], columns: dict[str, type], **texts: Expression) -> pd.DataFrame:
    """Straight from the cursor, because Django's conversion of a million rows takes longer than reading them."""
    types = columns | dict.fromkeys(texts, object)
    found = np.empty(0, list(types.items()))
    with suppress(EmptyResultSet), connection.cursor() as cursor:
        cursor.execute(*rows.values_list(*columns, *texts.values()).query.sql_with_params())
        found = np.fromiter(chain.from_iterable(iter(lambda: cursor.fetchmany(_BATCH), [])), found.dtype)
    return pd.DataFrame({name: pd.Series(found[name], dtype=kind) for name, kind in types.items()})


def _decoded(texts: "pd.Series[Any]") -> Any:
    """Each distinct JSON text is decoded once, and all in one call, which is several times as fast."""
    places, distinct = pd.factorize(texts.to_numpy(object))
    return np.fromiter(json.loads(f"[{','.join(distinct)}]"), object)[places]


def _without_texts(task: Task) -> Expression:
    """A row's `values` as JSON, with each text blank. Scores need only know that one is there."""
    values: Any = F("values")
    for slug in (field.slug for field in task.field_list if field.is_text):
        if connection.vendor == "sqlite":
            values = Func(values, Value(f'$."{slug}"'), Value(""), function="json_replace", output_field=TextField())
        else:
            template = """jsonb_set(%(expressions)s, '""', false)"""
            values = Func(values, Value(f'{{"{slug}"}}'), template=template, output_field=TextField())
    return Cast(values, TextField())
