"""Every screen of work, through every mishap. What was typed last is what is stored, or the person is told why not."""

from types import SimpleNamespace

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from annotations.cases.curation import exclude
from annotations.cases.passages import Passage, Place, rewrite
from ecgreview.erasure import erase_case
from tests import factories
from tests.system.browser.screens import SCREENS, TEMPLATE, adjudicating, reviewing


@pytest.fixture
def study(transactional_db):
    return factories.study(template=TEMPLATE)


def saved(page):
    expect(page.locator("[data-saved]")).to_contain_text("Saved")


def enter(page, work, text):
    """Type, and save at once as when the tab is left."""
    page.locator(work.box).fill(text)
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def submit(page):
    page.locator("[data-submit]").click()


def is_stored(page, work, text):
    expect(page.locator("main > .notice.success").first).to_be_visible()
    assert work.stored() == [text]


def a_refusal_then_a_reload(page, work, _):
    enter(page, work, "61")
    submit(page)
    expect(page.locator("[data-saved]")).to_have_text("Saved, but not submitted")
    work.complete(page)
    enter(page, work, "62")
    expect(page.locator("[data-saved]")).to_contain_text(":")
    page.reload()
    expect(page.locator(work.box)).to_have_value("62")
    submit(page)
    is_stored(page, work, "62")


def a_second_tab(page, work, _):
    work.complete(page)
    enter(page, work, "61")
    saved(page)
    other = page.context.new_page()
    other.goto(page.url)
    enter(other, work, "62")
    saved(other)
    submit(page)
    expect(page.locator("[data-trouble]")).to_contain_text("A newer draft")
    assert work.stored() == []
    with page.expect_navigation():
        page.get_by_role("button", name="Load the other version").click()
    submit(page)
    is_stored(page, work, "62")
    enter(other, work, "63")
    expect(other.locator("[data-trouble]")).to_contain_text("cannot be saved")


def an_expired_sign_in(page, work, scene):
    Session.objects.all().delete()
    work.complete(page)
    enter(page, work, "61")
    submit(page)
    expect(page.locator("[data-trouble]")).to_contain_text("Then send it again")
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    scene.sign_in(page, work.member)
    submit(page)
    is_stored(page, work, "61")


def a_stopped_server(page, work, _):
    """The server is shared, so the browser is refused its connections instead."""
    page.route("**/*", lambda route: route.abort("connectionrefused"))
    work.complete(page)
    enter(page, work, "61")
    submit(page)
    expect(page.locator("[data-trouble]")).to_contain_text("Then send it again")
    page.goto("about:blank")
    page.unroute("**/*")
    page.goto(work.url)
    expect(page.locator(work.box)).to_have_value("61")
    submit(page)
    is_stored(page, work, "61")


def a_lost_reply(page, work, _):
    work.complete(page)
    enter(page, work, "61")
    saved(page)
    page.route(
        lambda url: not url.endswith(("/save/", "/ahead/")), lambda route: (route.fetch(), route.abort()), times=1
    )
    submit(page)
    expect(page.locator("[data-trouble]")).to_contain_text("cannot be reached")
    submit(page)
    is_stored(page, work, "61")


def an_edited_case(page, work, scene):
    rewrite(work.item.case, {Passage(Place.CONTEXT, ""): "Syncope."}, None)
    work.complete(page)
    enter(page, work, "61")
    expect(page.locator("[data-news]")).to_contain_text("edited")
    submit(page)
    expect(page.get_by_text("saved, but not submitted: the case has changed")).to_be_visible()
    assert work.stored() == []
    if scene.screen is reviewing:  # Its form holds the case's text, and starts again from the new one.
        expect(page.get_by_label("Clinical context")).to_have_value("Syncope.")
    else:
        submit(page)
        is_stored(page, work, "61")


def an_excluded_case(page, work, scene):
    exclude(work.member.study, [work.item.case_id], "Duplicate", None)
    work.complete(page)
    enter(page, work, "61")
    expect(page.locator("[data-news]")).to_contain_text("excluded from the study")
    if scene.screen in (adjudicating, reviewing):
        submit(page)
        expect(page.locator("[data-trouble]")).to_contain_text("excluded from the study")
        page.reload()
        expect(page.locator("main > .notice.warning")).to_contain_text("excluded from the study")
        assert work.stored() == []
    else:
        page.reload()
        expect(page.locator("[data-news]")).to_contain_text("excluded from the study")
        submit(page)
        is_stored(page, work, "61")
        expect(page.locator("main > .notice.warning")).to_contain_text("excluded from the study")


def an_erased_case(page, work, _):
    work.complete(page)
    erase_case(work.item.case, None)
    enter(page, work, "61")
    expect(page.locator("[data-trouble]")).to_contain_text("erased")
    with page.expect_response(lambda reply: reply.request.method == "POST" and "/save/" not in reply.url) as refused:
        submit(page)
    assert "erased" in refused.value.text()
    page.reload()
    expect(page.get_by_role("heading", name="Case erased")).to_be_visible()
    assert "fields" not in page.evaluate("JSON.stringify(sessionStorage)")


MISHAPS = [
    a_refusal_then_a_reload,
    a_second_tab,
    an_expired_sign_in,
    a_stopped_server,
    a_lost_reply,
    an_edited_case,
    an_excluded_case,
    an_erased_case,
]


@pytest.fixture(scope="module")
def shared_page(browser, live_server):
    """One for all, since opening a tab takes longer than most mishaps."""
    context = browser.new_context(base_url=live_server.url, viewport={"width": 1280, "height": 800})
    context.on("dialog", lambda dialog: dialog.accept())
    yield context.new_page()
    context.close()


@pytest.fixture
def page(shared_page, transactional_db):
    faults = []

    def note(fault):
        faults.append(str(fault))

    shared_page.on("pageerror", note)
    yield shared_page
    for other in shared_page.context.pages[1:]:
        other.close()
    shared_page.unroute_all(behavior="ignoreErrors")
    shared_page.goto("/static/icon.svg")
    shared_page.evaluate("sessionStorage.clear()")
    shared_page.remove_listener("pageerror", note)
    assert not faults


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("screen", SCREENS)
def test_a_screen_comes_through_a_mishap(screen, mishap, study, cast, page, sign_in):
    work = screen(study, cast)
    sign_in(page, work.member)
    page.goto(work.url)
    work.prepare(page)
    mishap(page, work, SimpleNamespace(screen=screen, sign_in=sign_in))
