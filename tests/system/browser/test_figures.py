import pytest
from playwright.sync_api import expect

from annotations.studies.models import Role
from tests import factories
from tests.results.figures.scenes import closed

pytestmark = pytest.mark.django_db(transaction=True)


def test_a_figure_appears_once_it_is_computed_downloads_and_opens_under_the_content_security_policy(page_of):
    study, _ = closed()
    page = page_of(factories.member(study, "Lead", Role.LEAD))
    page.route("**/leaderboard.svg*", lambda route: route.fulfill(status=202, headers={"Retry-After": "0.2"}))
    page.goto(f"/studies/{study.slug}/results/")
    figure = page.locator(".plot").first
    figure.scroll_into_view_if_needed()
    expect(figure.get_by_role("status")).to_have_text("This figure is being computed.")

    page.unroute("**/leaderboard.svg*")
    expect(figure.get_by_role("img")).to_have_js_property("naturalWidth", 680)
    with page.expect_download() as download:
        figure.get_by_role("link", name="Download Leaderboard as PNG").click()
    assert download.value.suggested_filename.endswith(".png")

    page.goto(f"/studies/{study.slug}/results/figures/leaderboard.svg")
    expect(page.locator("use[fill='#0072b2']").last).to_have_css("fill", "rgb(0, 114, 178)")
