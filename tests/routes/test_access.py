"""Every route of the URLconf, tried as every kind of visitor. The other modules here say who may use which."""

import re

import pytest
from django.core.cache import cache
from django.db import transaction
from django.test import Client, override_settings
from django.urls import reverse

from annotations.accounts.registration import create_account
from annotations.studies.models import Role
from tests import factories
from tests.api.calling import Caller
from tests.routes.api import API_ROUTES
from tests.routes.route import EVERYONE, MEMBERS
from tests.routes.site import API_PATTERNS, CASE_ID, MODEL, PATTERNS, REFERENCE, ROUTES, address_of, populate

HIDDEN_FROM = {
    "reader": [MODEL, REFERENCE, CASE_ID, "Second Reader", "The reply"],
    "senior": [MODEL, CASE_ID, "First Reader", "Second Reader"],
    "grader": [MODEL, CASE_ID, "First Reader", "Second Reader"],
}


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker, tmp_path_factory):
    """Built once, since every visit is undone."""
    home = tmp_path_factory.mktemp("home")
    with override_settings(HOME=home, MEDIA_ROOT=home / "files"), django_db_blocker.unblock(), transaction.atomic():
        study = factories.study()
        yield populate(study, factories.cast(study))
        transaction.set_rollback(True)


@pytest.fixture(autouse=True)
def own_home():
    """The world brings its own."""
    cache.clear()


@pytest.fixture
def people(world, db):
    return {
        "outsider": create_account("Outsider", "outsider@example.org", None),
        "admin": create_account("Administrator", "admin@example.org", None, is_admin=True),
        "other_lead": factories.member(factories.study("other"), "Other Lead", *Role),
        **{role: getattr(world.cast, role) for role in MEMBERS},
    }


@pytest.fixture
def visitors(people, client_of):
    return {"anonymous": Client(), **{visitor: client_of(person) for visitor, person in people.items()}}


def visit(client, method, url, data=None):
    """The response and its body, with whatever the visit changed undone."""
    with transaction.atomic():
        response = getattr(client, method)(url, data)
        body = b"".join(response.streaming_content) if response.streaming else response.content
        transaction.set_rollback(True)
    return response, body.decode(errors="replace")


def test_every_route_says_who_may_use_it():
    assert sorted(name for name, _ in PATTERNS) == sorted(ROUTES)
    assert sorted(name for name, _ in API_PATTERNS) == sorted(API_ROUTES)


@pytest.mark.parametrize(("name", "pattern"), PATTERNS, ids=[name for name, _ in PATTERNS])
def test_a_route_admits_exactly_those_who_may_use_it(name, pattern, world, visitors):
    route, in_study = ROUTES[name], "<slug:study>" in pattern
    arguments = route.arguments(world)
    url = reverse(name, kwargs={**arguments, **({"study": world.study.slug} if in_study else {})})
    assert visitors.keys() == EVERYONE

    for visitor, client in visitors.items():
        for method in [route.method] if visitor in route.allowed else ["get", "post"]:
            response, body = visit(client, method, url)
            to_sign_in = response.status_code == 302 and response.url.startswith(reverse("account_login") + "?next=")
            if visitor in route.allowed:
                assert response.status_code in (200, 204, 302, 400, 409), visitor
                assert not to_sign_in, visitor
            elif visitor == "anonymous":
                assert to_sign_in or response.status_code == 404
            elif in_study and visitor not in MEMBERS and route.allowed:
                assert response.status_code == 404, visitor
            else:
                assert response.status_code in (403, 404, 405 if method != route.method else 403), visitor

            assert [secret for secret in HIDDEN_FROM.get(visitor, []) if secret in body] == [], visitor
            assert "default-src 'none'" in response["Content-Security-Policy"]
            assert "unsafe" not in response["Content-Security-Policy"]
            if response.get("Content-Type", "").startswith("text/html"):
                assert not re.search(r"<style|\sstyle=|\son[a-z]+=|<script(?![^>]*(src=|application/json))", body)

    if in_study and arguments.keys() - {"table", "kind", "model_id"}:
        # Holding every role in a study of one's own opens no row of another.
        response, _ = visit(visitors["other_lead"], route.method, reverse(name, kwargs={**arguments, "study": "other"}))
        assert response.status_code == 404


@pytest.mark.parametrize(("name", "pattern"), API_PATTERNS, ids=[name for name, _ in API_PATTERNS])
def test_a_route_of_the_api_admits_exactly_the_tokens_that_may_use_it(name, pattern, world, people, client_of):
    route, in_study = API_ROUTES[name], "<slug:study>" in pattern
    url = address_of(name, pattern, route, world)
    callers = {visitor: Caller(person) for visitor, person in people.items()}

    for visitor, caller in callers.items():
        for method in [route.method] if visitor in route.allowed else ["get", "post"]:
            response, body = visit(caller, method, url)
            if visitor in route.allowed:
                assert response.status_code in ((200,) if method == "get" else (200, 204, 400, 409)), (visitor, body)
            else:
                assert response.status_code == (403 if visitor in MEMBERS and in_study else 404), visitor
            assert [secret for secret in HIDDEN_FROM.get(visitor, []) if secret in body] == [], visitor

    if route.allowed:
        for without_token in (Client(), client_of(world.cast.lead)):
            assert visit(without_token, route.method, url)[0].status_code == 401
        assert visit(Caller(world.cast.lead, read_only=True), "post", url)[0].status_code in (403, 405)
    if in_study and pattern.count("<") > 1 and name != "api:table":
        elsewhere = url.replace(f"/{world.study.slug}/", "/other/")
        valid = {"spending_cap": 1} if name == "api:cap_run" else None  # A body is checked before its row is sought.
        assert visit(callers["other_lead"], route.method, elsewhere, valid)[0].status_code == 404


def test_a_token_opens_no_page(world, db):
    response = Caller(world.cast.lead).get(reverse("home:overview", args=[world.study.slug]))
    assert response.url.startswith(reverse("account_login"))
