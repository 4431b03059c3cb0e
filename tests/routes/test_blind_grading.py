"""Whatever a grader can fetch, found by walking the URLconf and following every address that comes back."""

import html
import re
from copy import deepcopy
from urllib.parse import urljoin, urlsplit

import pytest
from django.db import transaction
from django.urls import reverse

from evaluations.grading.sheets import next_settling, next_sheet
from evaluations.runs.models import Call
from tests import factories
from tests.api.calling import Caller
from tests.grading.judge.judging import JUDGE, judged
from tests.routes.api import API_ROUTES
from tests.routes.site import API_PATTERNS, MODEL, PATTERNS, ROUTES, address_of, populate

RIVAL, VERSION, REASON = "rival-model", "version-as-returned", "reason-of-the-judge"
SECRETS = (MODEL, RIVAL, JUDGE, VERSION, REASON)  # Each model's id contains its name.
ADDRESS = re.compile(r"""(?:href|src|action|hx-get|hx-post|data-[a-z-]+)=["']([^"']+)""")


@pytest.fixture
def world(study, cast):
    """Beside the usual case, one that is waiting for a grader and one that is waiting for a senior."""
    world, other_grader = populate(study, cast), factories.member(study, "Other Grader", "grader")
    for key in ("to grade", "to settle"):
        item = factories.item(factories.case(study, key, rate=72), "report")
        factories.reference(item, "Sinus rhythm", "LBBB", report="Sinus rhythm and LBBB.")
        for name, finding in ((MODEL, "Sinus rhythm"), (RIVAL, "LBBB")):
            response = factories.response(item, name, f"I am {name} ({name}-id). {finding} is what I see.")
            run = response.run
            Call.objects.create(model=run.model, run=run, response=response, state="done", model_version=VERSION)
            if key == "to settle":
                factories.grade(response, cast.grader, "covered", "covered", holistic=95)
                factories.grade(response, other_grader, "missed", "missed", holistic=5)
    return world


def fetch(client, method, address):
    """All that comes back as text, and the site's addresses in it."""
    cookies = deepcopy(client.cookies)
    response = getattr(client, method)(address)
    client.cookies = cookies  # One of the routes signs out.
    body = (b"".join(response.streaming_content) if response.streaming else response.content).decode(errors="replace")
    text = html.unescape(f"{address}\n{response.headers}\n{response.cookies}\n{body}")
    found = (urljoin(address, each) for each in (*ADDRESS.findall(text), response.get("Location", "")))
    return text, {each for each in found if each.startswith("/studies/") and not urlsplit(each).fragment}


def crawl(client, start, fetched):
    waiting = [start]
    while waiting:
        if (address := waiting.pop()) in fetched:
            continue
        fetched[address], onward = fetch(client, "get", address)
        waiting += onward
        with transaction.atomic():
            text, onward = fetch(client, "post", address)
            # Where a POST leads may exist only until it is undone.
            fetched[address] += text + "".join(fetch(client, "get", each)[0] for each in onward - fetched.keys())
            transaction.set_rollback(True)


def open_sheet(world, role):
    member = getattr(world.cast, role)
    sheet = next_sheet(member) if role == "grader" else next_settling(member)
    return member, reverse("grading:grade", args=[world.study.slug, sheet.pk])


def leaks(fetched):
    return [(address, secret) for address, text in fetched.items() for secret in SECRETS if secret in text]


def test_nothing_that_a_grader_or_senior_can_fetch_names_a_model_or_gives_a_judges_verdict(world, client_of):
    sheets = dict(open_sheet(world, role) for role in ("grader", "senior"))
    judged(world.study, reason=REASON)
    fetched, clients = {member: {} for member in sheets}, {member: client_of(member) for member in sheets}
    for member, sheet in sheets.items():
        crawl(clients[member], sheet, fetched[member])
    for name, pattern in PATTERNS:
        if not ROUTES[name].allowed & {"grader", "senior"}:  # test_access.py shows that these turn them away.
            continue
        with transaction.atomic():
            address = address_of(name, pattern, ROUTES[name], world)
            for member, client in clients.items():
                crawl(client, address, fetched[member])
            transaction.set_rollback(True)

    for member, sheet in sheets.items():
        assert "is what I see" in fetched[member][sheet]
        assert clients[member].get(sheet).status_code == 200  # Still signed in, and the sheet still open.
        assert leaks(fetched[member]) == [], member
    # The same search finds every one of them where a lead may look.
    address = reverse("cases:answers", args=[world.study.slug, world.study.cases.get(key="to grade").pk])
    assert len(leaks({address: fetch(client_of(world.cast.lead), "get", address)[0]})) == len(SECRETS)


def fetch_from_the_api(world, member, query):
    caller, fetched = Caller(member), {}
    for name, pattern in API_PATTERNS:
        address = address_of(name, pattern, API_ROUTES[name], world)
        for method in ("get", "post"):
            with transaction.atomic():
                fetched[f"{method} {address}"] = fetch(caller, method, address + query)[0]
                transaction.set_rollback(True)
    return fetched


def test_nothing_that_their_tokens_can_fetch_does_either(world):
    judged(world.study, reason=REASON)
    for member in (world.cast.grader, world.cast.senior):
        for query in ("", "?unblind=true"):
            assert leaks(fetch_from_the_api(world, member, query)) == [], member
    assert {secret for _, secret in leaks(fetch_from_the_api(world, world.cast.lead, ""))} == set(SECRETS)


def test_the_token_of_a_lead_who_also_grades_gets_no_reply_until_they_confirm(world):
    both = factories.member(world.study, "Both", "lead", "grader")

    def with_replies(query):
        return [address for address, text in fetch_from_the_api(world, both, query).items() if "is what I see" in text]

    assert with_replies("") == []
    assert with_replies("?unblind=true")


@pytest.mark.parametrize("role", ["grader", "senior"])
def test_a_sheet_is_the_same_whether_or_not_a_judge_has_graded_it(world, role, client_of):
    """A verdict could also leak as a box already ticked, which no search for words would find."""
    member, sheet = open_sheet(world, role)
    client = client_of(member)

    def page():
        return re.sub(r"\b[A-Za-z0-9]{64}\b", "", client.get(sheet).text)  # The CSRF token differs each time.

    before = page()
    judged(world.study)
    assert "is what I see" in before
    assert page() == before
