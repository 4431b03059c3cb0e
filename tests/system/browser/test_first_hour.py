"""One person with 40 ECG PDFs and a model's address gets to a CSV of scores, led by the checklist.

It is a laptop's story, so it makes its own installation and is not run again on PostgreSQL.
"""

import csv
import io
from statistics import mean

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from annotations.ecg.files import Hints, read
from annotations.ecg.render import render
from tests.factories import PASSWORD
from tests.installation import installed
from tests.model_server import ModelServer
from tests.needs import shared_data

CASES = range(40)
# By the order in which the cases are read. These are made up, whatever the ECGs show.
RATE = [60 + n for n in CASES]
AF = [n % 4 == 0 for n in CASES]
MODEL_RATE = [RATE[n] + (2 if n < 30 else -12) for n in CASES]
MODEL_AF = [n % 8 == 0 or n % 5 == 1 for n in CASES]
# By what the reader and the model said: the keys pressed on the key points, and the holistic mark.
GRADES = {(True, True): ("cm", 70), (True, False): ("xm", 10), (False, True): ("xcx", 20), (False, False): ("ccc", 95)}


@pytest.fixture
def pdfs(tmp_path):
    """Real ECGs, printed in black and white at half size, which is quicker to import and to send."""
    paths = []
    for header in sorted(shared_data("ptbxl", "records100", "00000").glob("*.hea"))[: len(CASES)]:
        paper = Image.open(io.BytesIO(render(read(header, Hints(None, None, None), "").content, "3x4", 100)))
        paths.append(tmp_path / f"ECG {len(paths) + 1}.pdf")
        paper.convert("L").point(lambda grey: 255 * (grey > 140), "1").save(paths[-1], dpi=(200, 200))
    return paths


@pytest.fixture
def laptop(tmp_path):
    with installed(tmp_path, team=False) as installation:
        yield installation


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def follow_checklist(page, stage, words):
    """Presses the one highlighted button of the current stage, which has nothing to warn of."""
    step = page.locator(".stages [aria-current=step]")
    expect(step.locator("strong").first).to_have_text(stage)
    expect(step.locator(".primary")).to_have_text(words)
    expect(page.locator("main .warning, main .error")).to_have_count(0)
    step.locator(".primary").click()


def downloaded(page, press, *words):
    with page.expect_download() as download:
        press(page, *words)
    with download.value.path().open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def picture_on(page):
    """Its address, once it is drawn and the page's scripts have run."""
    expect(page.locator("ecg-viewer svg image")).to_be_visible()
    page.wait_for_load_state()
    return page.locator("ecg-viewer").evaluate("viewer => new URL(viewer.dataset.picture, location).href")


def outline(picture):
    """A model gets the picture at another size, and this is what the two have in common."""
    return np.asarray(Image.open(io.BytesIO(picture)).convert("L").resize((128, 64), Image.Resampling.BOX), float)


def submit(page):
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")


def read_case(page, n):
    page.get_by_label("Heart rate").fill(str(RATE[n]))
    if AF[n]:
        page.get_by_label("Irregular").check()
        page.get_by_label("Find a label").fill("af")
        page.keyboard.press("Enter")
        page.get_by_role("textbox", name="Report").fill("Atrial fibrillation. Narrow complexes.")
        page.keyboard.press("Alt+k")
    page.keyboard.press("Alt+n")
    expect(page.get_by_role("textbox", name="Key point")).to_have_count(2 if AF[n] else 3)
    submit(page)


def answer(request, outlines):
    n = np.abs(outlines - outline(request.images[0])).sum(axis=(1, 2)).argmin()
    if "clinical report" in request.text:
        return "Atrial fibrillation." if MODEL_AF[n] else "A normal ECG, in sinus rhythm."
    if "diagnoses" in request.text:
        return "diagnoses: AF" if MODEL_AF[n] else "diagnoses: NORM"
    rhythm = "irregular" if MODEL_AF[n] else "regular"
    return f"heart_rate: {MODEL_RATE[n]}\nrhythm: {rhythm}\naxis: normal\nqrs: narrow\nst_t: normal\nqtc: prolonged"


def expected_scores():
    said = list(zip(AF, MODEL_AF, strict=True))
    agreed = mean(reader == model for reader, model in said)
    recall = mean(100 * GRADES[pair][0].count("c") / len(GRADES[pair][0]) for pair in said)
    holistic = mean(GRADES[pair][1] for pair in said)
    return {
        ("read", "heart_rate", "", "mae"): (30 * 2 + 10 * 12) / 40,
        ("read", "rhythm", "", "accuracy"): agreed,
        ("read", "qtc", "", "accuracy"): 0,
        ("read", "", "", "accuracy"): (agreed + 1 + 1 + 1 + 0) / 5,
        ("diagnoses", "diagnoses", "", "accuracy"): agreed,
        ("diagnoses", "diagnoses", "AF", "f1"): 2 * said.count((True, True)) / (sum(AF) + sum(MODEL_AF)),
        ("report", "report", "", "key_point_recall"): recall,
        ("report", "report", "", "holistic"): holistic,
        ("report", "report", "", "composite"): (recall + holistic) / 2,
    }


def test_one_person_gets_from_forty_pdfs_to_a_csv_of_scores(laptop, pdfs, new_page):
    page = new_page(None)
    page.set_default_timeout(180_000)
    page.goto(laptop.start("serve", "--port", 0).said(r"first account at (\S+)"))
    page.get_by_label("Your name").fill("Only Person")
    page.get_by_label("Email").fill("only@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Create account")
    click(page, "New study", "link")
    page.get_by_label("Name", exact=True).fill("Pilot")
    click(page, "Create study")

    follow_checklist(page, "Cases", "Import")
    page.wait_for_url("**/imports/")
    page.get_by_label("Choose files").set_input_files(pdfs)
    click(page, "Import")
    expect(page.locator(".tallies")).to_contain_text("40 Created", timeout=300_000)
    click(page, "Back to the checklist", "link")

    follow_checklist(page, "Reads", "Work alone")
    expect(page.get_by_text("You are now the reader and the grader")).to_be_visible()
    follow_checklist(page, "Reads", "Start reading")
    number_of = {}
    for n in CASES:
        number_of[picture_on(page)] = n
        read_case(page, n)
    assert len(number_of) == 40
    outlines = np.array([outline(page.request.get(address).body()) for address in number_of])

    with ModelServer(lambda request: answer(request, outlines)) as server:
        follow_checklist(page, "Responses", "Add a model")
        page.get_by_label("Name", exact=True).fill("local")
        page.get_by_label("Provider").select_option("openai-compatible")
        page.get_by_label("Model id").fill("local-1")
        page.get_by_label("Address").fill(server.url)
        click(page, "Save model")
        click(page, "Review")
        click(page, "Check what is sent to local", "link")
        page.get_by_label("I have checked").check()
        click(page, "Allow this model")
        click(page, "Start run")
        page.get_by_role("link", name="Back to the checklist").click(timeout=300_000)

    follow_checklist(page, "Grades", "Start grading")
    for _ in CASES:
        n = number_of[picture_on(page)]
        keys, holistic = GRADES[AF[n], MODEL_AF[n]]
        page.keyboard.type(f"{keys}{holistic}\n")
        submit(page)

    expect(page.locator(".stages .notice")).to_have_count(0)
    rows = downloaded(page, follow_checklist, "Scores", "Download CSV")
    scores = {(row["task"], row["field"], row["label"], row["metric"]): row for row in rows}
    expected = expected_scores()
    assert {key: float(scores[key]["value"]) for key in expected} == pytest.approx(expected)

    click(page, "Pilot", "link")
    expect(page.get_by_text("Every stage is complete")).to_be_visible()
    click(page, "See the results", "link")
    click(page, "All tables", "link")
    for table in ("reads", "grades"):
        assert {row["blind"] for row in downloaded(page, click, f"CSV: {table}", "link")} == {"true"}
