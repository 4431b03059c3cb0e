"""A simulated study with something for every page: conditions, repeats, probabilities, costs and two kinds of grade."""

import random

from annotations.cases.changes import tasks_changed
from annotations.cases.models import Case
from annotations.reads.models import ListedPoint
from annotations.studies.models import Role
from evaluations.grading.grades import Assessment, new_grade, store_grades
from evaluations.grading.judge.models import Judge
from evaluations.grading.models import Grade
from evaluations.runs.models import Call
from tests import factories
from tests.results.studies import answers, items

TEMPLATE = """
name: Simulated ECG reading
tasks:
  - slug: read
    name: Structured read
    dimension: Interpretation
    prompt: Read this ECG.
    fields:
      - {slug: rhythm, kind: choice, options: [sinus, atrial fibrillation, atrial flutter]}
      - {slug: heart_rate, kind: number, unit: bpm, tolerance: 5}
  - slug: diagnoses
    dimension: Interpretation
    prompt: Diagnose this ECG.
    fields:
      - {slug: diagnoses, kind: labels, options: [LBBB, RBBB, LVH, WPW]}
  - slug: report
    dimension: Documentation
    prompt: Report this ECG.
    fields:
      - {slug: report, kind: text}
"""
RHYTHMS = ("sinus", "atrial fibrillation", "atrial flutter")
PREVALENCE = {"LBBB": 0.35, "RBBB": 0.3, "LVH": 0.45, "WPW": 0.05}


def rich_study(size, skills, repeats=2):
    """`skills` has each model's chance of being right. Photographs cost it a fifth of that."""
    study, chance = factories.study("rich", TEMPLATE, simulated=True), random.Random(7)
    truths = [{"rhythm": chance.choices(RHYTHMS, (5, 3, 1))[0], "heart_rate": 50 + n} for n in range(size)]
    labels = [[name for name, share in PREVALENCE.items() if chance.random() < share] for _ in truths]
    read = items(study, truths, patients=[f"patient-{n * 4 // 5}" for n in range(size)])
    diagnosed = items(study, [{"diagnoses": each} for each in labels], "diagnoses")
    reported = items(study, [None] * size, "report")
    for n, (item, truth) in enumerate(zip(reported, truths, strict=True)):
        Case.objects.filter(pk=item.case_id).update(metadata={"sex": "FM"[n % 2], "age": 30 + n})
        factories.reference(item, f"The rhythm is {truth['rhythm']}", f"The rate is about {truth['heart_rate']}")
    grader, judge = factories.member(study, "Simulated grader", Role.GRADER), factories.member(study, "Judge")
    Judge.objects.create(study=study, name="Judge", member=judge)

    for model, skill in skills.items():
        for condition, ability in (("clean", skill), ("photo", skill * 0.8)):
            made = []
            for repeat in range(1, repeats + 1):
                made += answers(model, read, [_read(chance, ability, each) for each in truths], repeat, condition)
            odds = [_probabilities(chance, ability, each) for each in labels]
            said = [{"diagnoses": [name for name, p in each["diagnoses"].items() if p > 0.5]} for each in odds]
            made += answers(model, diagnosed, said, 1, condition, odds)
            texts = answers(model, reported, [{"report": f"{model} reads {each}."} for each in truths], 1, condition)
            _grade(chance, ability, texts, grader, judge)
            usage = {"state": "done", "input_tokens": 1200, "output_tokens": 90, "cost": skill**6 / 50, "seconds": 2}
            Call.objects.bulk_create(Call(model=r.run.model, run=r.run, response=r, **usage) for r in made + texts)
    return study


def _read(chance, ability, truth):
    if chance.random() < 0.04:
        return "refused"
    rhythm = truth["rhythm"] if chance.random() < ability else chance.choice(RHYTHMS)
    return {"rhythm": rhythm, "heart_rate": round(truth["heart_rate"] + chance.gauss(2, 20 * (1 - ability)))}


def _probabilities(chance, ability, labels):
    known = {name: ability / 2 * (name in labels) + (1 - ability / 2) * chance.random() ** 2 for name in PREVALENCE}
    return {"diagnoses": known}


def _grade(chance, ability, responses, grader, judge):
    """The judge grades every text, too kindly, and a person three in four."""
    points = {}
    for item, point in ListedPoint.objects.values_list("reference__item", "key_point"):
        points.setdefault(item, []).append(point)
    by_person, by_judge = {}, {}
    for n, response in enumerate(responses):
        verdicts = {point: "covered" if chance.random() < ability else "missed" for point in points[response.item_id]}
        mark = round(60 * ability + 30 * chance.random())
        by_judge[response.pk] = Assessment(verdicts, {"holistic": mark + 10}, False)
        if n % 4:
            by_person[response.pk] = Assessment(verdicts, {"holistic": mark}, chance.random() < 0.05)
    field = responses[0].item.task.field_list[0]
    for who, source, given in ((grader, Grade.Source.HUMAN, by_person), (judge, Grade.Source.JUDGE, by_judge)):
        store_grades([new_grade(pk, field, who, each, source=source) for pk, each in given.items()])
    tasks_changed(field.task.study)
