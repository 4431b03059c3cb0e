"""Fills a scratch home with a large, partly graded study: `python -m benchmarks.grading_study ITEMS`."""

import sys

from benchmarks.reading_study import EMAIL, PASSWORD
from ecgreview.installation import prepare

MODELS, KEY_POINTS = 7, 6

_HEARTS = 61
_REPLY = """## Reading {n}

**Rhythm:** irregularly irregular, with no P waves and a ventricular rate of about {rate} a minute.

| Measure | Value |
|---|---|
| QRS | 92 ms |
| QTc | 441 ms |

{findings}

In summary this is atrial fibrillation. Compare it with earlier tracings, and weigh anticoagulation."""
_FINDINGS = "- The ST segments are slightly depressed in the lateral leads, which may follow from the rate.\n" * 8


def fill(size: int) -> None:
    """Every item has a reply of 1,000 characters from each model. Two graders have done a quarter of them each.

    A tenth are to be graded twice.
    """
    from django.db import transaction

    from annotations.accounts.registration import create_account
    from annotations.cases.intake import store
    from annotations.cases.models import Attachment, Case, CaseAttachment, Item
    from annotations.ecg.synthetic import Traits, generate
    from annotations.reads.models import KeyPoint, ListedPoint, Reference
    from annotations.studies.design import create_study
    from annotations.studies.membership import add_member
    from annotations.studies.models import Role, Study
    from annotations.studies.templates import load_template
    from evaluations.grading.models import Grade, Sheet, Verdict
    from evaluations.runs.models import Call, Model, Response, Run

    study = create_study("bench", load_template("ecg-report"), None)
    graders = [
        add_member(study, create_account(name, email, PASSWORD), [Role.GRADER], None)
        for name, email in (("Grader", EMAIL), ("Other", "other@example.org"))
    ]
    Study.objects.update(double_grade_share=0.1)
    task = study.tasks.get(slug="report")
    field = task.field_list[0]
    signals = [store(generate(Traits(rate_bpm=50 + seed), seed)) for seed in range(_HEARTS)]
    with transaction.atomic():
        Attachment.objects.bulk_create(signals)
        cases = Case.objects.bulk_create(Case(study=study, key=str(n), metadata={"age": 60}) for n in range(size))
        cases.sort(key=lambda case: case.lot)
        CaseAttachment.objects.bulk_create(
            CaseAttachment(case=case, attachment=signals[n % _HEARTS], position=0) for n, case in enumerate(cases)
        )
        items = Item.objects.bulk_create(Item(case=case, task=task) for case in cases)
        references = Reference.objects.bulk_create(
            Reference(item=item, version=1, source="imported", values={field.slug: "Fast AF."}) for item in items
        )
        points = {
            item: [KeyPoint(item=item, field=field, text=f"Finding {n}") for n in range(KEY_POINTS)] for item in items
        }
        KeyPoint.objects.bulk_create(point for own in points.values() for point in own)
        ListedPoint.objects.bulk_create(
            ListedPoint(reference=reference, key_point=point, position=n)
            for reference in references
            for n, point in enumerate(points[reference.item])
        )

        runs = [Run.objects.create(study=study, model=Model.objects.create(name=f"model-{n}")) for n in range(MODELS)]
        Run.objects.update(state=Run.State.FINISHED)
        responses: dict[Item, list[Response]] = {item: [] for item in items}
        for run in runs:
            run.run_tasks.create(task=task, prompt=task.prompt)
            for item in items:
                text = _REPLY.format(n=item.pk, rate=120 + run.pk, findings=_FINDINGS)
                responses[item].append(
                    Response(run=run, item=item, status="answered", text=text, values={field.slug: text})
                )
        stored = Response.objects.bulk_create(response for own in responses.values() for response in own)
        Call.objects.bulk_create(
            Call(model=each.run.model, run=each.run, response=each, state="done", prompt=task.prompt, reply=each.text)
            for each in stored
        )

        sheets = Sheet.objects.bulk_create(
            Sheet(
                member=graders[n % 2],
                item=reference.item,
                field=field,
                reference=reference,
                columns=[[response.pk] for response in responses[reference.item]],
                state="submitted",
            )
            for n, reference in enumerate(references[: size // 2])
        )
        grades = Grade.objects.bulk_create(
            Grade(response=response, field=field, grader=sheet.member, sheet=sheet, marks={"holistic": 70}, harm=False)
            for sheet in sheets
            for response in responses[sheet.item]
        )
        Verdict.objects.bulk_create(
            Verdict(grade_id=grade.pk, key_point_id=point.pk, value="covered")
            for grade in grades
            for point in points[grade.response.item]
        )


if __name__ == "__main__":
    prepare()
    fill(int(sys.argv[1]))
