"""A simulated study that uses everything a zip can carry, and ways to alter a zip."""

import hashlib
import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image

from annotations.cases.attachments import PaperScale, attach, calibrate, mask_picture, store
from annotations.cases.changes import tasks_changed
from annotations.cases.pseudonyms import pseudonym
from annotations.ecg.pictures import JPEG, Box, encode
from annotations.reads.answers import Answer, Point
from annotations.reads.models import Reference
from annotations.reads.references import set_reference
from ecgreview.sharing.exporting import prepare_export, write_export
from ecgreview.sharing.receiving import create_from_zip
from evaluations.grading.masking import set_rule
from evaluations.results.planning.protocol import lock_protocol
from evaluations.runs.conditions.catalogue import save_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.library import add_passages
from tests import factories
from tests.needs import ROOT

FORMAT_1 = ROOT / "tests" / "fixtures" / "shared-study-1.zip"
CONDITIONS = (
    Condition(name="ward", artefacts={"noise": "mild", "rotation": "mild"}, seed=7, width=300),
    Condition(name="taught", examples=1, passages=1, seed=3, system="Be brief."),
)
POINTS = (
    Point(field="report", text="Sinus rhythm", weight=2.5, critical=True, category="Rhythm"),
    Point(field="report", text="Says infarct", negative=True),
)


def photo():
    return store(encode(Image.linear_gradient("L").resize((400, 80)), JPEG))


def rich_study():
    template = factories.SMALL + "    categories: [Rhythm]\n"
    settings = {"shown_metadata": ["sex", "age"], "temperature": None, "recall_weight": 0.3, "min_support": 1}
    study = factories.study("sent", template, simulated=True, instructions="Read **all** leads.\n\nno", **settings)
    for n in range(9):
        case = factories.case(
            study,
            f"sim-{9 - n}",
            rate={3: 72, 6: 90}.get(n),
            context=f"Simulated.  Fainted {n} times, 晕厥.\u00a0\r\n",
            metadata={"age": 60 + n, "sex": "female", "ward": "B"},
            patient=pseudonym(study, f"hospital-{n // 2}") if n < 8 else "",
            split="train" if n in (0, 1, 6) else "test",
        )
        values = {"heart_rate": 60.0 + 4 * n, "rhythm": ["regular", "irregular"][n % 2], "findings": ["AF"][: n % 3]}
        answers = {
            "read": Answer(values, (), {"findings": ["LBBB"]} if n == 4 else {}),
            "report": Answer({"report": f"Sinus rhythm, {n}."}, POINTS),
        }
        for task, answer in answers.items():
            set_reference(factories.item(case, task), answer, Reference.Source.ADJUDICATED)
    study.cases.get(key="sim-1").items.filter(task__slug="report").update(key="b", question="Why?", turns=["And?"])
    study.cases.get(key="sim-2").items.filter(task__slug="report").update(question=" As is ", verbatim=True)
    attach(pictured := study.cases.get(key="sim-4"), [photo()])
    calibrate(study, pictured.attachments()[0], PaperScale(4.0, 25, 10), None)
    mask_picture(pictured.attachment_links.get(), [Box(0, 0, 1, 0.2)], None)
    for name in ("z.md", "a.md"):  # They match equally, so their order decides which is given.
        add_passages(study, name, [("Syncope", "After fainting, look for stenosis."), ("Other", name)], None)
    for condition in CONDITIONS:
        save_condition(study, condition, None)
    set_rule(study, "Heartbot", None, hide=True)
    tasks_changed(study)
    lock_protocol(study, None)
    return study


def exported(study, with_cases=True, **options):
    write_export(prepare_export(study, with_cases=with_cases), file := io.BytesIO(), None, **options)
    return file.getvalue()


def received(content, slug="received"):
    return create_from_zip(slug, io.BytesIO(content), "study.zip", None)[0]


def members_of(content):
    with ZipFile(io.BytesIO(content)) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def zipped(members, *, sealed=False):
    """`sealed` rewrites the checksums to match."""
    if sealed:
        checksums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
        del checksums["manifest.json"]
        manifest = json.loads(members["manifest.json"]) | {"checksums": checksums}
        members = members | {"manifest.json": json.dumps(manifest)}
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as made:
        for name, data in members.items():
            made.writestr(name, data)
    return file.getvalue()
