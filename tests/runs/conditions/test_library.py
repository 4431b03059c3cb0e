import pytest
from django.urls import reverse
from matplotlib.figure import Figure

from annotations.errors import Refusal
from evaluations.runs.conditions.catalogue import save_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.library import (
    PASSAGE_BYTES,
    add_document,
    documents_of,
    frozen_library,
    read_passages,
    remove_document,
    retrieve,
)
from tests import factories
from tests.runs.running import started, work

# Made up for these tests.
GUIDELINE = """# Guide
## Atrial fibrillation
Offer anticoagulants to prevent stroke.
## Syncope
After fainting on exertion, look for aortic stenosis.
## 心力衰竭
射血分数降低的患者应使用利尿剂缓解水肿。
## 心房颤动
房颤患者应评估卒中风险并接受抗凝治疗。
"""


@pytest.fixture
def guideline(tmp_path):
    (path := tmp_path / "guide.md").write_text(GUIDELINE)
    return path


def write_pdf(path, text):
    figure = Figure()
    figure.text(0.1, 0.5, text)
    figure.savefig(path)
    return path


@pytest.mark.parametrize(
    ("query", "heading"),
    [
        ("She fainted.", "Syncope"),
        ("Is anticoagulation needed?", "Atrial fibrillation"),
        ("ＦＩＢＲＩＬＬＡＴＩＯＮ", "Atrial fibrillation"),
        ("双下肢水肿，射血分数35%", "心力衰竭"),
        ("房颤是否需要抗凝？", "心房颤动"),
    ],
)
def test_only_the_matching_passage_is_found(study, guideline, query, heading):
    add_document(study, "guide.md", guideline, None)
    assert [found.source for found in retrieve(frozen_library(study), query, 3)] == [f"guide.md, Guide > {heading}"]


@pytest.mark.parametrize("text", ["Give 2.5 mg daily. " * 400, "应使用利尿剂。" * 400, "心" * 3000, "A line\n\n" * 900])
def test_a_long_text_is_cut_into_short_passages_and_nothing_is_lost(tmp_path, text):
    (path := tmp_path / "long.txt").write_text(text)
    passages = [passage.text for passage in read_passages(path)]
    assert PASSAGE_BYTES / 2 < max(len(passage.encode()) for passage in passages) <= PASSAGE_BYTES
    assert "".join("".join(passages).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "saved",
    [
        "#\xa0Sjögren\xa0syndrome\nGive\xa05\xa0mg.\nWait.\n\xa0\nStop.",
        "# Sjo\u0308gren syndrome \r\nGive 5 mg. \r\nWait.\t\r\n\r\n \r\nStop.\r\n",
    ],
)
def test_differences_that_nobody_can_see_leave_the_passages_the_same(tmp_path, saved):
    (path := tmp_path / "a.md").write_bytes(saved.encode())
    assert read_passages(path) == [("Sjögren syndrome", "Give 5 mg.\nWait.\n\nStop.")]


def test_a_pdf_is_read_with_its_page_numbers(tmp_path):
    assert read_passages(write_pdf(tmp_path / "a.pdf", "Stop digoxin.")) == [("page 1", "Stop digoxin.")]


def test_a_pdf_without_text_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(Refusal, match="OCR"):
        read_passages(write_pdf(tmp_path / "scan.pdf", ""))


def test_a_run_keeps_the_library_that_it_began_with(study, model, server, guideline):
    factories.case(study, context="She fainted.")
    add_document(study, "guide.md", guideline, None)
    save_condition(study, Condition(name="own", passages=1), None)
    run = started(study, model, "read", condition="own")
    guideline.write_text("Fainting is harmless.")
    add_document(study, "guide.md", guideline, None)
    remove_document(documents_of(study).get(), None)

    work(run)

    assert "[1] guide.md, Guide > Syncope\nAfter fainting on exertion" in server.requests[0].text
    assert run.calls.get().prompt == server.requests[0].text


def test_withheld_context_does_not_steer_the_search(study, model, server, guideline):
    factories.case(study, context="She fainted.")
    add_document(study, "guide.md", guideline, None)
    save_condition(study, Condition(name="own", passages=1, context=False), None)
    work(started(study, model, "read", condition="own"))
    assert "fainting" not in server.requests[0].text


def test_passages_need_a_library(study, model):
    factories.case(study, context="She fainted.")
    save_condition(study, Condition(name="own", passages=1), None)
    with pytest.raises(Refusal, match="library is empty"):
        started(study, model, condition="own")


def test_the_command_keeps_the_good_files_of_a_folder_once(cli, tmp_path):
    study = factories.study()
    (folder := tmp_path / "guidelines").mkdir()
    (folder / "guide.md").write_text(GUIDELINE)
    (folder / "broken.pdf").write_text("No PDF.")
    for _ in range(2):
        cli.run("import", "library", study.slug, folder, status=1)
    assert [document.name for document in study.documents.all()] == ["guide.md"]


def test_the_page_tries_a_search(study, cast, client_of, guideline):
    add_document(study, "guide.md", guideline, None)
    page = client_of(cast.lead).get(reverse("conditions:library", args=[study.slug]), {"q": "stroke"})
    assert "Offer anticoagulants" in page.text
