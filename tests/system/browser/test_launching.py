from concurrent.futures import ThreadPoolExecutor

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotations.accounts.models import User
from evaluations.runs.jobs import work_on
from evaluations.runs.models import Run
from tests import factories
from tests.model_server import ModelServer
from tests.system.browser.test_accessibility import RULES


@pytest.fixture
def server():
    with ModelServer(reply="heart_rate: 72\nrhythm: regular\nfindings: none") as started:
        yield started


def test_a_lead_adds_a_model_tries_it_and_follows_its_run(live_server, study, cast, page_of, server):
    User.objects.filter(pk=cast.lead.user_id).update(is_admin=True)
    factories.case(study, "plain", rate=72, context="Palpitations.")
    factories.case(study, "named", rate=72, context="Mr John Smith fainted.")
    page = page_of(cast.lead)
    page.goto("/studies/small/runs/")

    page.get_by_role("link", name="Add a model").click()
    page.get_by_label("Name", exact=True).fill("local")
    page.get_by_label("Provider").select_option("manual")
    expect(page.get_by_label("API key")).to_be_hidden()
    page.get_by_label("Provider").select_option("openai-compatible")
    page.get_by_label("Model id").fill("m")
    page.get_by_label("Address").fill(server.url)
    page.get_by_text("Prices", exact=True).click()
    page.get_by_label("Input").fill("1000")
    page.get_by_label("Output").fill("1000")
    page.get_by_role("button", name="Save model").click()

    page.get_by_role("checkbox", name="local").check()
    page.get_by_role("checkbox", name="Report").uncheck()
    page.get_by_label("Repeats").fill("2")
    page.get_by_role("button", name="Review").click()
    expect(page.get_by_role("button", name="Start run")).to_be_disabled()
    assert Axe().run(page, options=RULES).response["violations"] == []

    page.get_by_role("link", name="Check what is sent").click()
    expect(page.locator("mark")).to_contain_text("John Smith")
    page.get_by_label("I have checked").check()
    page.get_by_role("button", name="Allow this model").click()

    page.get_by_role("button", name="Try this one").click()
    page.get_by_role("link", name="Back to the launch").click()
    # Two calls of 150 tokens, at $1,000 a million.
    expect(page.get_by_role("cell", name="$0.30", exact=True)).to_be_visible()
    page.get_by_role("button", name="Start run").click()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume", exact=True).click()
    expect(page.get_by_role("heading", name="Running")).to_be_visible()

    # Playwright keeps this thread's event loop to itself, and a call needs one.
    with ThreadPoolExecutor() as pool:
        pool.submit(work_on, Run.objects.get(trial=False)).result()
    expect(page.get_by_role("heading", name="Finished")).to_be_visible()
    expect(page.get_by_role("link", name="2 withheld")).to_be_visible()
    assert ["Smith" in request.text for request in server.requests] == [False] * 3
