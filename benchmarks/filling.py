"""Simulated cases, reads, replies and grades, written in bulk. Import it once Django has started."""

from collections.abc import Sequence
from dataclasses import asdict

from annotations.cases.attachments import store
from annotations.cases.models import Attachment, Case, CaseAttachment, Item
from annotations.ecg.synthetic import Traits, generate
from annotations.reads.models import Assignment, KeyPoint, ListedPoint, Read, Reference
from annotations.studies.models import Member, Study, Task
from benchmarks.long_cases import LongCase, long_case
from evaluations.grading.models import Grade, Sheet, Verdict
from evaluations.runs.models import Call, Model, Response, Run

_ANSWERS = {
    "read": {
        "heart_rate": 70.0,
        "rhythm": "regular",
        "axis": "normal",
        "qrs": "narrow",
        "st_t": "normal",
        "qtc": "normal",
    },
    "diagnoses": {"diagnoses": ["NORM"]},
    "report": {"report": "Normal ECG."},
}

Items = dict[Case, list[Item]]


def add_cases(study: Study, size: int, tasks: Sequence[Task]) -> Items:
    cases = Case.objects.bulk_create(
        Case(study=study, key=str(n), context=long_case(n).record, metadata={"age": 60}) for n in range(size)
    )
    items = {case: [Item(case=case, task=task) for task in tasks] for case in cases}
    Item.objects.bulk_create(item for own in items.values() for item in own)
    return items


def add_signals(cases: Sequence[Case], hearts: int) -> None:
    """The cases take that many different ECGs in turn."""
    signals = [store(generate(Traits(rate_bpm=50 + seed % 100), seed)) for seed in range(hearts)]
    Attachment.objects.bulk_create(signals)
    CaseAttachment.objects.bulk_create(
        CaseAttachment(case=case, attachment=signals[n % hearts], position=0) for n, case in enumerate(cases)
    )


def add_reads(reader: Member, cases: Sequence[Case], items: Items, slot: int) -> None:
    done = Assignment.objects.bulk_create(Assignment(member=reader, case=case, state="submitted") for case in cases)
    Read.objects.bulk_create(
        Read(item=item, reader=reader, assignment=each, slot=slot, state="submitted", values=_ANSWERS[item.task.slug])
        for each in done
        for item in items[each.case]
    )


def add_consensus(items: Sequence[Item]) -> None:
    Reference.objects.bulk_create(
        Reference(item=item, version=1, source="consensus", values=_ANSWERS[item.task.slug]) for item in items
    )


def add_reports(items: Sequence[Item]) -> dict[Reference, list[KeyPoint]]:
    """A reference with 10 to 18 key points for each item, of a task whose one field is a text."""
    [field] = items[0].task.field_list
    references = Reference.objects.bulk_create(
        Reference(item=item, version=1, source="imported", values={field.slug: _content_of(item).answer})
        for item in items
    )
    points = {
        reference: [
            KeyPoint(item=reference.item, field=field, **asdict(point))
            for point in _content_of(reference.item).key_points
        ]
        for reference in references
    }
    KeyPoint.objects.bulk_create(point for own in points.values() for point in own)
    ListedPoint.objects.bulk_create(
        ListedPoint(reference=reference, key_point=point, position=n)
        for reference, own in points.items()
        for n, point in enumerate(own)
    )
    return points


def add_replies(items: Sequence[Item], models: int) -> dict[Item, list[Response]]:
    task = items[0].task
    [field] = task.field_list
    responses: dict[Item, list[Response]] = {item: [] for item in items}
    for n in range(models):
        run = task.study.runs.create(model=Model.objects.create(name=f"model-{n}"), state=Run.State.FINISHED)
        run.run_tasks.create(task=task, prompt=task.prompt)
        for item in items:
            # No two are the same, so that nothing worked out for one reply can serve for another.
            replies = _content_of(item).replies
            text = f"{replies[n % len(replies)].text}\n\nSimulated reply {n} to item {item.pk}."
            responses[item].append(
                Response(run=run, item=item, status="answered", text=text, values={field.slug: text})
            )
    stored = Response.objects.bulk_create(response for own in responses.values() for response in own)
    Call.objects.bulk_create(
        Call(model=each.run.model, run=each.run, response=each, state="done", prompt=task.prompt, reply=each.text)
        for each in stored
    )
    return responses


def add_grades(
    graders: Sequence[Member], reports: dict[Reference, list[KeyPoint]], replies: dict[Item, list[Response]]
) -> None:
    """The graders take the first half of the reports in turn."""
    sheets = Sheet.objects.bulk_create(
        Sheet(
            member=graders[n % len(graders)],
            item=reference.item,
            field=reference.item.task.field_list[0],
            reference=reference,
            columns=[[response.pk] for response in replies[reference.item]],
            state="submitted",
        )
        for n, reference in enumerate(list(reports)[: len(reports) // 2])
    )
    given = {"marks": {"holistic": 70}, "harm": False}
    grades = Grade.objects.bulk_create(
        Grade(response=response, field=sheet.field, grader=sheet.member, sheet=sheet, **given)
        for sheet in sheets
        for response in replies[sheet.item]
    )
    Verdict.objects.bulk_create(
        Verdict(grade_id=grade.pk, key_point_id=point.pk, value="covered")
        for grade in grades
        if grade.sheet
        for point in reports[grade.sheet.reference]
    )


def _content_of(item: Item) -> LongCase:
    return long_case(int(item.case.key))
