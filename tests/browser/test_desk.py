"""The reading screen: its paper is true, and what is typed on it survives."""

import numpy as np
import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from annotations.cases.intake import attach, store
from annotations.ecg.recording import STANDARD_LEADS, Recording
from annotations.reads.models import Read
from tests import factories


@pytest.fixture
def page(transactional_db, study, cast, page_of):
    """A reader on a case whose every lead has one pulse of 200 ms and 1 mV, and that lacks V6."""
    pulse = np.zeros(5000)
    pulse[500:600] = 1
    attach(factories.case(study), [store(Recording(500, dict.fromkeys(STANDARD_LEADS[:-1], pulse)))])
    page = page_of(cast.reader)
    page.get_by_role("button", name="Start reading").click()
    page.locator("ecg-viewer svg").wait_for()
    return page


def report(page):
    return page.get_by_role("textbox", name="Report")


def saved(page):
    expect(page.locator("[data-saved]")).to_contain_text("Saved")


def test_a_pulse_is_drawn_and_measured_true_at_every_speed_and_gain(page):
    for layout, speed, gain in [("3x4", 25, 10), ("6x2", 50, 20), ("12x1", 25, 5), ("cabrera", 50, 10)]:
        for name, value in {"Layout": layout, "Paper speed": speed, "Gain": gain}.items():
            page.get_by_label(name, exact=True).select_option(str(value))
        lead = page.locator("path[data-lead=I]")
        points = np.array([pair.split() for pair in lead.get_attribute("d")[1:].split("L")], dtype=float)
        top = points[points[:, 1] == points[:, 1].min()]
        assert np.ptp(points[:, 1]) == pytest.approx(gain)
        assert np.ptp(top[:, 0]) == pytest.approx(0.198 * speed)

        across, down, left, high = lead.evaluate(
            "path => { const m = path.getScreenCTM(); return [m.a, m.d, m.e, m.f] }"
        )
        assert across == pytest.approx(down)
        x, y = left + top[0, 0] * across, high + top[0, 1] * down
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 0.2 * speed * across, y + gain * down)
        page.mouse.up()
        expect(page.locator("ecg-viewer output")).to_have_text("200 ms · 300 bpm · 1.00 mV")
        expect(page.locator("ecg-viewer svg")).to_contain_text("Not recorded")


def test_a_read_needs_no_mouse_and_enter_alone_never_submits(page):
    page.keyboard.type("64\n")
    for key in ("Tab", "ArrowRight", "Tab", "Space", "Tab", "Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("AF.")
    page.keyboard.press("Tab")
    page.keyboard.type("Atrial fibrillation\nNormal rate")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Nothing more is waiting")).to_be_visible()
    read, written = Read.objects.submitted().order_by("pk")
    assert read.values == {"heart_rate": 64, "rhythm": "irregular", "findings": ["AF"]}
    assert [point["text"] for point in written.points] == ["Atrial fibrillation", "Normal rate"]


def test_a_draft_survives_a_reload(page):
    page.get_by_label("LBBB").check()
    report(page).fill("左束支传导阻滞")
    page.get_by_role("textbox", name="Key point").fill("Wide QRS")
    page.get_by_label("Critical").check()
    saved(page)
    page.reload()
    expect(report(page)).to_have_value("左束支传导阻滞")
    expect(page.get_by_role("textbox", name="Key point")).to_have_value("Wide QRS")
    expect(page.get_by_label("LBBB")).to_be_checked()
    expect(page.get_by_label("Critical")).to_be_checked()


def test_a_dropped_connection_holds_the_page_and_saves_later(page):
    page.context.set_offline(True)
    report(page).fill("Written offline")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    saved(page)
    page.reload()
    expect(report(page)).to_have_value("Written offline")


def test_an_expired_login_loses_nothing(page, cast):
    Session.objects.all().delete()
    report(page).fill("Written while signed out")
    page.keyboard.press("Control+Enter")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Email").fill(cast.reader.user.email)
    opened.value.get_by_label("Password").fill(factories.PASSWORD)
    opened.value.get_by_role("button", name="Sign in").click()
    saved(page)
    page.reload()
    expect(report(page)).to_have_value("Written while signed out")


def test_an_old_tab_asks_before_it_replaces_a_newer_draft(page):
    newer = page.context.new_page()
    newer.goto(page.url)
    report(newer).fill("Newer")
    saved(newer)
    report(page).fill("Older")
    page.get_by_role("button", name="Load the other version").click()
    expect(report(page)).to_have_value("Newer")
