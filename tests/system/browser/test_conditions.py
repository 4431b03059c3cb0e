import re

from playwright.sync_api import expect

from evaluations.runs.conditions.catalogue import find_condition
from tests import factories


def test_a_lead_adapts_a_condition_while_watching_its_preview(transactional_db, page_of):
    study = factories.study()
    factories.case(study, rate=72, context="Fainted at a wedding.")
    page = page_of(factories.member(study, "Lead", "lead"))
    page.goto("/studies/small/conditions/creases/")
    page.get_by_role("link", name="Make a copy").click()
    image, question = page.locator("#preview img"), page.locator("#preview pre").first
    expect(image).to_have_js_property("naturalWidth", 2048)
    expect(question).to_contain_text("Fainted at a wedding.")

    page.get_by_label("Shrink to width").fill("600")
    expect(image).to_have_js_property("naturalWidth", 600)
    page.get_by_label("Send the clinical context").uncheck()
    expect(question).to_have_text(re.compile("^Read this ECG"))
    page.get_by_label("Name").fill("small-folded")
    page.get_by_role("button", name="Save condition").click()
    expect(page.get_by_text("Moderate creases, shrunk to 600 pixels wide, no clinical context.")).to_be_visible()
    assert find_condition(study, "small-folded").width == 600
