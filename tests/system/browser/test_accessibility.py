"""axe's rules for WCAG 2.2 AA on every page of the URLconf, as the role that the page is for."""

from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse

from annotations.accounts.models import User
from tests import factories
from tests.routes.route import Route
from tests.routes.site import PATTERNS, ROUTES, populate

RULES = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"], "resultTypes": ["violations"]}


def world_of(slug):
    study = factories.study(slug)
    world = populate(study, factories.cast(study))
    User.objects.filter(pk=world.cast.lead.user_id).update(is_admin=True)
    return world


def test_no_page_breaks_a_rule_of_accessibility(live_server, new_page, sign_in, client_of):
    page, faults, checked = new_page(live_server.url), [], set()
    page.add_init_script(Axe().axe_script)  # `Axe.run` would send it again for each page, and fetch what passed too.
    # Tall, since axe takes a field that happens to lie under a sticky bar for a target too small to hit.
    page.set_viewport_size({"width": 1440, "height": 2400})
    plain = world_of("plain")
    for n, (name, pattern) in enumerate(PATTERNS):
        route = ROUTES[name]
        roles = [role for role in ("reader", "senior", "grader", "lead", "admin") if role in route.allowed]
        if route.get is None or not roles:
            continue
        # A route's arguments may create rows, which would be in the way of the next route's.
        world = plain if route.arguments is Route.arguments else world_of(f"study-{n}")
        member = getattr(world.cast, roles[0], world.cast.lead)
        url = reverse(
            name, kwargs=route.arguments(world) | ({"study": world.study.slug} if "<slug:study>" in pattern else {})
        )
        answer = client_of(member).get(url)
        if answer.streaming or not answer.content.lstrip().startswith(b"<!doctype"):
            continue
        sign_in(page, member)
        page.goto(url)
        if page.locator("ecg-viewer[data-signal]").count():
            page.locator("ecg-viewer [data-lead]").first.wait_for(state="attached")
        for violation in page.evaluate("async rules => (await axe.run(rules)).violations", RULES):
            faults += [(name, violation["id"], node["html"][:150]) for node in violation["nodes"]]
        checked.add(name)
    assert faults == []
    assert {"reads:read", "reads:adjudicate", "grading:grade", "results:dashboard"} <= checked
