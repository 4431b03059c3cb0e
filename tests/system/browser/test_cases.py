from pathlib import Path

from playwright.sync_api import expect

from tests import factories
from tests.cases.scenes import picture_case, pixels, url


def test_boxes_drawn_by_mouse_and_keyboard_mask_the_ticked_pictures(study, cast, page_of):
    spared, *cases = (picture_case(study, f"scan-{n}", size=(1000, 500), grey=200 + n) for n in range(7))
    page = page_of(cast.lead)
    page.goto(url("masking"))
    expect(page.locator("#apply")).to_be_disabled()

    frame = page.locator("#drawing").bounding_box()
    page.mouse.move(frame["x"] + frame["width"] * 0.3, frame["y"] + frame["height"] * 0.2)
    page.mouse.down()
    page.mouse.move(frame["x"] - 10, frame["y"] - 10)
    page.mouse.up()
    page.locator("#drawing").click()  # A click is not a box.
    page.get_by_role("button", name="Add a box").press("Enter")
    for edge in ("80", "90", "100", "100"):
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type(edge)
        page.keyboard.press("Tab")
    page.get_by_role("checkbox", name="scan-0").uncheck()
    page.get_by_label("I have checked").check()
    page.get_by_role("button", name="Mask 6 pictures for good").click()

    expect(page.locator("#outcome")).to_have_text("6 pictures masked.")
    expect(page.locator("#edges tr")).to_have_count(2)
    for case in cases:
        black = [pixels(case).getpixel(at) == 0 for at in ((0, 0), (295, 95), (305, 95), (800, 450), (799, 450))]
        assert black == [True, True, False, True, False]
    assert pixels(spared).getextrema() == (200, 200)


def test_the_lead_excludes_all_that_match_and_replaces_an_id(study, cast, page_of):
    factories.case(study, "Smith_John")
    for number in range(55):
        study.cases.create(key=f"ecg{number}")
    page = page_of(cast.lead)
    page.goto(url("list") + "?q=ecg")
    expect(page.get_by_role("button", name="Apply")).to_be_disabled()
    page.get_by_label("Choose all that match").check()
    expect(page.locator("#chosen")).to_have_text("55 chosen")
    page.get_by_label("Action").select_option("Exclude")
    page.get_by_label("Reason for excluding").fill("Pilot")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("55 cases excluded.")).to_be_visible()

    page.get_by_role("link", name="Screen for identifiers").click()
    page.get_by_role("checkbox", name="Smith_John").check()
    page.get_by_role("button", name="Replace the ticked").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the list").click()
    table = Path(download.value.path()).read_text(encoding="utf-8-sig")
    assert table.split() == ["old_case_id,case_id", f"Smith_John,{study.cases.get(exclusion='').key}"]
