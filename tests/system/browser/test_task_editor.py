from playwright.sync_api import expect

from annotations.studies.design import task_definition_of
from tests import factories

PASTE = """(input, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text", text);
  input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""


def test_a_lead_builds_a_task_and_later_keeps_its_vocabulary(transactional_db, page_of):
    study = factories.study()
    case = factories.case(study, context="Fainted at a wedding.")
    page = page_of(factories.member(study, "Lead", "lead"))
    page.goto("/studies/small/tasks/new/")
    preview, verdict = page.get_by_label("Preview"), page.locator("#verdict")
    fields = page.locator("[data-list=fields] .part")

    page.get_by_label("Task name").fill("Syncope")
    page.get_by_label("Prompt").fill("Why did this patient faint?")
    fields.first.get_by_label("Field name").fill("Causes")
    fields.first.get_by_label("Kind").select_option("Any options")
    terms = fields.first.get_by_label("Find or add an option")
    terms.fill("Vasovagal")
    terms.press("Enter")
    terms.evaluate(PASTE, "CHB\tComplete heart block\t三度房室阻滞; 3AVB\nvasovagal\nVT\n")
    fields.first.get_by_label("“Normal ECG” chooses").select_option("Vasovagal")
    page.get_by_role("button", name="Add a field").click()
    page.keyboard.type("Longest pause")
    fields.last.get_by_label("Kind").select_option("Number")
    fields.last.get_by_label("Unit").fill("ms")
    fields.last.get_by_role("button", name="Move field up").click()
    expect(preview.get_by_label("Longest pause")).to_be_visible()
    expect(preview.locator("pre")).to_contain_text("Fainted at a wedding. Why did this patient faint?")
    expect(preview.locator("pre")).to_contain_text("in ms> causes: <all that apply")
    page.get_by_role("button", name="Save task").click()
    expect(page.get_by_text("Added “Syncope” to 1 case.")).to_be_visible()
    pause, causes = task_definition_of(study.tasks.get(slug="syncope")).fields
    assert (pause.slug, pause.unit, causes.normal) == ("longest_pause", "ms", "Vasovagal")
    assert [(o.title, o.synonyms) for o in causes.options] == [
        ("Vasovagal", ()),
        ("Complete heart block", ("三度房室阻滞", "3AVB")),
        ("VT", ()),
    ]

    reference = factories.reference(factories.item(case, "syncope"), causes=["CHB"])
    page.get_by_role("link", name="Edit Syncope").click()
    page.locator("summary", has_text="Causes").click()
    terms = fields.last.get_by_label("Find or add an option")
    terms.fill("vt")
    fields.last.get_by_role("button", name="Remove option").click()
    expect(verdict).to_contain_text("“VT” was offered to those who answered")
    page.get_by_role("button", name="Undo removal").click()
    fields.last.get_by_label("Retired").last.check()
    terms.fill("Aortic stenosis")
    terms.press("Enter")
    expect(verdict).to_contain_text("Earlier readers were not offered “Aortic stenosis”")
    expect(preview.locator("pre")).to_contain_text("CHB (Complete heart block) | Aortic stenosis>")
    page.get_by_role("button", name="Save task").click()
    expect(page.get_by_text("Saved “Syncope”.")).to_be_visible()
    reference.refresh_from_db()
    assert reference.unknown == {"causes": ["Aortic stenosis"]}

    page.goto("/studies/small/settings/")
    page.get_by_label("Instructions").fill("Measure **every** pause.")
    expect(page.locator("#as-read strong")).to_have_text("every")
