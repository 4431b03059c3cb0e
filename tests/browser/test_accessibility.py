"""axe's rules for WCAG 2.2 AA on every page of the URLconf, as the role that the page is for."""

from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse

from annotations.accounts.models import User
from tests.routes.test_access import PATTERNS, ROUTES, world  # noqa: F401

RULES = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"], "resultTypes": ["violations"]}


def test_no_page_breaks_a_rule_of_accessibility(transactional_db, world, page_of, client_of):  # noqa: F811
    User.objects.filter(pk=world.cast.lead.user_id).update(is_admin=True)
    pages, faults, checked = {}, [], set()
    for name, pattern in PATTERNS:
        route = ROUTES[name]
        roles = [role for role in ("reader", "senior", "grader", "lead", "admin") if role in route.allowed]
        if route.method != "get" or not roles:
            continue
        member = getattr(world.cast, roles[0], world.cast.lead)
        study = {"study": world.study.slug} if "<slug:study>" in pattern else {}
        url = reverse(name, kwargs=route.arguments(world) | study)
        answer = client_of(member).get(url)
        if answer.streaming or not answer.content.startswith(b"<!doctype"):
            continue
        page = pages[member] = pages.get(member) or page_of(member)
        page.goto(url)
        if page.locator("ecg-viewer[data-signal]").count():
            page.locator("ecg-viewer [data-lead]").first.wait_for(state="attached")
        for violation in Axe().run(page, options=RULES).response["violations"]:
            faults += [(name, violation["id"], node["html"][:150]) for node in violation["nodes"]]
        checked.add(name)
    assert faults == []
    assert {"reads:read", "reads:adjudicate", "grading:grade", "results:dashboard"} <= checked
