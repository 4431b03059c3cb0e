"""What is exported imports again, and then exports the same."""

import pytest

from annotations.cases.pseudonyms import pseudonym
from annotations.reads.answers import Answer, Point
from annotations.reads.models import Read, Reference
from annotations.reads.references import set_reference
from annotations.studies.models import Role
from evaluations.grading.grades import Assessment
from evaluations.grading.judge.judges import import_judge
from evaluations.grading.models import Grade
from evaluations.runs.models import Response
from tests import factories
from tests.imports.importing import run_import
from tests.results.exports.exporting import exported

pytestmark = pytest.mark.postgres

TEMPLATE = """
name: Awkward
tasks:
  - slug: first
    prompt: Read.
    fields:
      - {slug: answer, kind: labels, options: ["a;b", a, b, "x|y", none, "=1+1", "[z]", NA, 房颤]}
      - {slug: rate, kind: number, maximum: 400}
      - {slug: text, kind: text}
      - {slug: plan, kind: text}
  - slug: second
    prompt: Choose.
    fields:
      - {slug: answer, kind: choice, lettered: true}
  - slug: third
    prompt: Report.
    rubric: report
    fields:
      - {slug: report, kind: text}
"""
TEXTS = ['=HYPERLINK("x")', "心房颤动；快\n第二行", "- one,\r\n- two\xa0\n", "'@quoted", "[not JSON]", "007", "N/A"]
LABELS = [["a;b"], ["a", "b"], ["none"], [], ["x|y", "=1+1", "房颤"], ["[z]"], ["NA"]]
TABLES = ["cases", "references", "reads", "responses", "grades"]


@pytest.fixture
def origin(db):
    study = factories.study("origin", TEMPLATE, simulated=True, reads_per_case=3)
    tasks = study.tasks.all()
    people = [factories.member(study, name, Role.READER, Role.GRADER) for name in ("王医生", "=Ann")]
    for n, key in enumerate(["007", "7", "10", "=A1", "病例", "1e3", "a,b"]):
        text, metadata = TEXTS[n], {"site": TEXTS[n].strip()[:9], "age": 60 + n}
        case = study.cases.create(key=key, context=text, metadata=metadata, patient=pseudonym(study, str(n % 3)))
        first, third = case.items.create(task=tasks[0]), case.items.create(task=tasks[2], turns=[text])
        points = (
            Point(field="plan", text=text, weight=0.125, critical=True),
            Point(field="text", text="Same"),
            Point(field="text", text="Same", negative=True),
        )
        values = {"answer": LABELS[n], "rate": -1.234 * n, "text": text}
        answers = {
            first: Answer(values, points, {"answer": ["a", "b"]} if n > 2 else {}),
            third: factories.answer(*([text, "Second"] if n else []), report=text),
        }
        for item_id in ("01", "1"):
            item = case.items.create(task=tasks[1], key=item_id, question=text, options=["B", "A", "1;2"])
            answers[item] = Answer({"answer": item.options[n % 3]})
        for item, answer in answers.items():
            set_reference(item, answer, list(Reference.Source)[n % 5])
            for reader in people:
                Read(item=item, reader=reader, state="submitted", blind=bool(n % 2), answer=answer).save()
            respond(item, answer, n, people)
    for judge in people:
        import_judge(judge, judge == people[0], None)
    return study


def respond(item, answer, n, graders):
    factories.response(item, "模型", TEXTS[n])
    response = factories.response(item, "=net", "", repeat=2)
    response.status = list(Response.Status)[n]
    if response.status == Response.Status.ANSWERED:
        response.values = answer.values
        if "rate" in answer.values:
            response.values, response.missing = answer.values | {"rate": 999.0}, ["plan"]
            response.probabilities = {"answer": {"a;b": 0.1 + 0.2, "none": 1e-30}}
    response.save()
    points = item.references.get().key_points
    for field in (field for field in item.task.field_list if field.is_text):
        verdicts = dict(zip((p.pk for p in points if p.field == field), ["covered", "contradicted"], strict=False))
        marks = {criterion.slug: n + 0.5 for criterion in item.task.rubric.criteria}
        quotes, tags = dict.fromkeys(list(verdicts)[:1], TEXTS[n]), item.task.rubric.error_tags[: n % 3]
        harm, severity = [(True, "mild"), (False, ""), (None, "")][n % 3]
        assessment = Assessment(verdicts, marks, harm, TEXTS[n], quotes, severity, tags, n or None)
        factories.assess(response, graders[n % 2], assessment, field, source=list(Grade.Source)[n % 3], blind=n < 3)


def test_every_table_comes_back_the_same(origin, tmp_path):
    fresh = factories.study("fresh", TEMPLATE, reads_per_case=3)
    for table in TABLES:
        path = tmp_path / f"{table}.csv"
        path.write_bytes(exported(origin, table).encode())
        for study, status in ((fresh, "created"), (fresh, "present"), (origin, "present")):
            if (study, table) != (origin, "cases"):
                batch = run_import(study, table, path)
                assert {(each.status, each.reason) for each in batch.outcomes.all()} == {(status, "")}, table
                assert table == "cases" or not batch.warnings
        assert exported(fresh, table) == exported(origin, table)

    def labels(study):
        references = Reference.objects.filter(item__task__study=study, item__task__slug="first")
        return {each.item.case.key: (each.values["answer"], each.unknown) for each in references}

    assert labels(fresh) == labels(origin)


def test_a_case_without_items_comes_back_without_them(study, tmp_path):
    study.cases.create(key="bare", exclusion="Unreadable")
    fresh, path = factories.study("fresh"), tmp_path / "cases.csv"
    path.write_bytes(exported(study, "cases").encode())
    run_import(fresh, "cases", path)
    assert exported(fresh, "cases") == exported(study, "cases")
