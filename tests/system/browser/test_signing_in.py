"""What only a browser can show of signing in: the trip to a provider under the CSP, and the idle time-out."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from playwright.sync_api import expect

from annotations.accounts.models import User
from annotations.reads.models import Assignment
from annotations.studies.membership import invite, token_of
from tests import factories
from tests.accounts.conftest import provider, running_provider  # noqa: F401
from tests.accounts.steps import PROVIDER_NAME, code_of, let_pass
from tests.system.browser.test_accessibility import RULES


@pytest.fixture
def study(transactional_db, settings):
    settings.IDLE_MINUTES = 30
    return factories.study(template="ecg-report")


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def accessible(page, heading):
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
    assert [fault["id"] for fault in Axe().run(page, options=RULES).response["violations"]] == []


def sign_in_beside(page, member):
    tab = page.context.new_page()
    tab.goto(reverse("account_login"))
    tab.get_by_label("Email").fill(member.user.email)
    tab.get_by_label("Password").fill(factories.PASSWORD)
    click(tab, "Sign in")
    expect(tab.get_by_role("link", name=member.name)).to_be_visible()
    return tab


def stay_away(page, minutes):
    let_pass(minutes)
    page.clock.fast_forward(minutes * 60_000)


def test_an_invitation_is_accepted_through_the_provider_and_a_second_factor(
    provider,  # noqa: F811
    cast,
    live_server,
    new_page,
    settings,
):
    settings.REQUIRE_TWO_FACTOR, settings.PASSWORD_SIGN_IN = True, False
    provider.knows("ana", email="ana@example.org", name="Ana Ruiz")
    page = new_page(live_server.url)
    page.route("https://**", lambda route: route.abort())  # The provider's page would fetch a style sheet.

    def through_the_provider(button):
        click(page, f"{button} with {PROVIDER_NAME}")
        page.get_by_placeholder("sub").fill("ana")
        click(page, "Authorize")

    page.goto(reverse("studies:join", args=[token_of(invite(cast.lead, ["reader"]))]))
    through_the_provider("Join")
    accessible(page, "Set up two-factor sign-in")
    assert page.locator(".qr-code path").bounding_box()["width"] > 150
    page.get_by_label("Code", exact=True).fill(code_of(key := page.locator("#key").inner_text()))
    click(page, "Turn on")
    accessible(page, "Your recovery codes")
    click(page, "Continue", "link")
    expect(page).to_have_url(reverse("home:overview", args=[cast.lead.study.slug]))

    click(page, "Sign out")
    through_the_provider("Sign in")
    accessible(page, "Enter your code")
    page.get_by_label("Code").fill(code_of(key))
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Ana Ruiz")).to_be_visible()


def test_typing_keeps_a_session_and_a_form_outlasts_the_time_out(cast, page_of):
    page = page_of(cast.reader)
    page.clock.install()
    page.goto(reverse("account"))
    name, cover = page.get_by_label("Your name"), page.get_by_role("dialog", name="You have been signed out")
    stay_away(page, 15)
    with page.expect_response(lambda reply: "presence" in reply.url and "background" not in reply.request.headers):
        name.fill("Dr Ruiz")
    stay_away(page, 28)
    expect(page.get_by_text("You are about to be signed out")).to_be_visible()
    stay_away(page, 3)
    accessible(page, "You have been signed out")
    page.keyboard.press("Escape")
    expect(cover).to_be_visible()

    tab = sign_in_beside(page, cast.senior)
    for _ in range(3):  # The first answer may be older than the sign-in, and the second not yet acted on.
        page.wait_for_event("response")
    expect(cover).to_be_visible()
    click(tab, "Sign out")
    expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
    sign_in_beside(page, cast.reader)
    expect(cover).to_be_hidden()
    click(page, "Save")
    expect(page.get_by_text("Your name is saved")).to_be_visible()
    assert User.objects.get(pk=cast.reader.user_id).name == "Dr Ruiz"


def test_a_report_typed_as_the_time_out_strikes_is_saved_after_signing_in(study, cast, page_of):
    factories.case(study, rate=72)
    page = page_of(cast.reader)
    page.clock.install()
    click(page, "Start reading")
    page.locator("ecg-viewer path[data-lead]").first.wait_for(state="attached")
    let_pass(31)
    page.get_by_role("textbox", name="Report").fill("Typed too late.")
    expect(page.locator("[data-trouble]")).to_contain_text("signed out")
    page.clock.fast_forward(31 * 60_000)
    expect(page.locator("#signed-out")).to_be_visible()
    expect(page.locator("main")).to_have_css("opacity", "0")
    assert "Typed too late." not in str(Assignment.objects.get().typed)

    sign_in_beside(page, cast.reader)
    expect(page.locator("#signed-out")).to_be_hidden()
    expect(page.locator("[data-saved]")).to_contain_text("Saved")
    assert "Typed too late." in str(Assignment.objects.get().typed)
