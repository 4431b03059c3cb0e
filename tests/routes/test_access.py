"""Every route of the URLconf, tried as every kind of visitor. The other modules here say who may use which, and how."""

import re
from contextlib import contextmanager
from copy import deepcopy
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import pytest
from django.core.cache import cache
from django.db import transaction
from django.test import Client, override_settings
from django.test.client import MULTIPART_CONTENT
from django.urls import resolve, reverse

from annotations.accounts.users import create_account
from annotations.studies.models import AuditEntry, Role
from tests import factories
from tests.api.calling import Caller
from tests.forms import forms_of
from tests.routes.api import API_ROUTES
from tests.routes.route import EVERYONE, MEMBERS
from tests.routes.site import API_PATTERNS, CASE_ID, MODEL, PATTERNS, REFERENCE, ROUTES, address_of, populate

HIDDEN_FROM = {
    "reader": [MODEL, REFERENCE, CASE_ID, "Second Reader", "The reply"],
    "senior": [MODEL, CASE_ID, "First Reader", "Second Reader"],
    "grader": [MODEL, CASE_ID, "First Reader", "Second Reader"],
}


@pytest.fixture(scope="module")
def built(django_db_setup, django_db_blocker, tmp_path_factory):
    """Built once, since every visit is undone. So its sessions have to stay fresh."""
    home = tmp_path_factory.mktemp("home")
    own = override_settings(HOME=home, MEDIA_ROOT=home / "files", ACCOUNT_REAUTHENTICATION_TIMEOUT=10**6)
    with own, django_db_blocker.unblock(), transaction.atomic():
        study = factories.study()
        world = populate(study, factories.cast(study))
        world.people = {
            "outsider": create_account("Outsider", "outsider@example.org", None),
            "admin": create_account("Administrator", "admin@example.org", None, is_admin=True),
            "other_lead": factories.member(factories.study("other"), "Other Lead", *Role).user,
            **{role: getattr(world.cast, role).user for role in MEMBERS},
        }
        clients = {visitor: Client() for visitor in sorted(EVERYONE)}
        for visitor, person in world.people.items():
            clients[visitor].force_login(person)
        yield world, clients, {visitor: Caller(person) for visitor, person in world.people.items()}
        transaction.set_rollback(True)


@pytest.fixture(autouse=True)
def own_home():
    """The world brings its own."""


@pytest.fixture
def world(built, db):
    return deepcopy(built[0])


@pytest.fixture
def clients(built):
    return built[1]


@pytest.fixture
def callers(built):
    return built[2]


@contextmanager
def undone(client):
    cookies = deepcopy(client.cookies)
    cache.clear()
    try:
        with transaction.atomic():
            yield
            transaction.set_rollback(True)
    finally:
        client.cookies = cookies


def send(client, visitor, method, url, fields=None):
    """The response, with its `body` as text. Whatever it is, it keeps the visitor blind."""
    options = {"content_type": MULTIPART_CONTENT} if "files" in (fields or {}) else {}
    response = getattr(client, method)(url, deepcopy(fields), **options)
    response.body = response.getvalue().decode(errors="replace")
    assert [secret for secret in HIDDEN_FROM.get(visitor, []) if secret in response.body] == [], visitor
    assert "default-src 'none'" in response["Content-Security-Policy"]
    assert "unsafe" not in response["Content-Security-Policy"]
    if response.get("Content-Type", "").startswith("text/html"):
        assert not re.search(r"<style|\sstyle=|\son[a-z]+=|<script(?![^>]*(src=|application/json))", response.body)
    return response


def reply_of(response):
    return resolve(urlsplit(response.url).path).view_name if response.status_code == 302 else response.status_code


def expected_of(reply, visitor):
    return reply.get(visitor, reply[...]) if isinstance(reply, dict) else reply


def form_for(url, response):
    """The first form of the response that posts to this address."""
    here = response.request["PATH_INFO"]
    forms = forms_of(response.body) if response.get("Content-Type", "").startswith("text/html") else []
    posting = (form for form in forms if form.method == "post" and form.has_button)
    return next((form for form in posting if urlsplit(urljoin(here, form.action)).path == urlsplit(url).path), None)


def use(route, url, world, visitor, client):
    """As someone who may. Returns the fields that were posted."""
    post, page, form = route.post, None, None
    world = SimpleNamespace(**vars(world), client=client, user=deepcopy(world.people.get(visitor)))
    if post:
        post.before(world)
    if route.get is not None:
        page = send(client, visitor, "get", url)
        assert reply_of(page) == expected_of(route.get, visitor), (visitor, complaints(page))
    elif post.form_on:
        page = send(client, visitor, "get", reverse(post.form_on, kwargs=resolve(url).kwargs))
    if page:
        form, world.page = form_for(url, page), page.body
    if not post:
        assert not form, "Its page has a form, so the route needs a Post."
        return None

    fields = dict(form.values) if form else {}
    for name, value in (post.body(world) if callable(post.body) else post.body).items():
        names = [each for each in fields if each.endswith(name[1:])] if name.startswith("*") else [name]
        fields |= dict.fromkeys(names, value)
    logged = AuditEntry.objects.latest("pk").pk
    response = send(client, visitor, "post", url, fields)
    assert reply_of(response) == expected_of(post.reply, visitor), (visitor, complaints(response))
    if response.status_code != 403:
        actions = AuditEntry.objects.filter(pk__gt=logged).values_list("action", flat=True)
        assert not post.logs or post.logs in actions, (visitor, list(actions))
        if response.status_code == 302:
            response = send(client, visitor, "get", response.url)
            assert response.status_code == 200, (visitor, response)
        assert post.shows in response.body, visitor
        assert not [message for message in getattr(response.wsgi_request, "_messages", ()) if message.tags == "error"]
    return fields


def complaints(response):
    return re.findall(r'(?s)class="[^"]*error[^"]*".{0,200}|<main.{0,500}|^\{.*', response.body)


def try_in_vain(client, visitor, url, fields):
    """The responses to a GET and a valid POST, of which neither has had an effect to log."""
    logged = AuditEntry.objects.count()
    with undone(client):
        responses = {"get": send(client, visitor, "get", url), "post": send(client, visitor, "post", url, fields)}
        assert AuditEntry.objects.count() == logged, visitor
    return responses


def use_as_each_who_may(route, url, world, clients):
    fields = None
    for visitor in sorted(route.allowed):
        with undone(clients[visitor]):
            fields = use(route, url, world, visitor, clients[visitor])
    return fields


def names_a_row(url):
    return resolve(urlsplit(url).path).kwargs.keys() - {"study", "table", "kind", "model_id", "method"}


def test_every_route_says_who_may_use_it():
    assert sorted(name for name, _ in PATTERNS) == sorted(ROUTES)
    assert sorted(name for name, _ in API_PATTERNS) == sorted(API_ROUTES)


@pytest.mark.parametrize(("name", "pattern"), PATTERNS, ids=[name for name, _ in PATTERNS])
def test_a_route_admits_exactly_those_who_may_use_it(name, pattern, world, clients):
    route = ROUTES[name]
    url = address_of(name, pattern, route, world)
    in_study = f"/studies/{world.study.slug}/" in url

    fields = use_as_each_who_may(route, url, world, clients)
    for visitor in sorted(EVERYONE - route.allowed):
        for method, response in try_in_vain(clients[visitor], visitor, url, fields).items():
            if visitor == "anonymous":
                assert reply_of(response) in ("account_login", 404)
            elif in_study and visitor not in MEMBERS:
                assert response.status_code == 404, visitor
            else:
                is_taken = route.post if method == "post" else route.get
                assert response.status_code in ((403, 404) if is_taken else (403, 404, 405)), visitor

    if in_study and names_a_row(url):
        # Holding every role in a study of one's own opens no row of another.
        elsewhere = url.replace(f"/{world.study.slug}/", "/other/")
        for method, response in try_in_vain(clients["other_lead"], "other_lead", elsewhere, fields).items():
            assert response.status_code == 404 or not (route.post if method == "post" else route.get)


@pytest.mark.parametrize(("name", "pattern"), API_PATTERNS, ids=[name for name, _ in API_PATTERNS])
def test_a_route_of_the_api_admits_exactly_the_tokens_that_may_use_it(name, pattern, world, clients, callers):
    route, in_study = API_ROUTES[name], "<slug:study>" in pattern
    url = address_of(name, pattern, route, world)

    fields = use_as_each_who_may(route, url, world, callers)
    for visitor in sorted(callers.keys() - route.allowed):
        for response in try_in_vain(callers[visitor], visitor, url, fields).values():
            assert response.status_code == (403 if visitor in MEMBERS and in_study else 404), visitor

    if route.allowed:
        for visitor in ("anonymous", "lead"):  # A session is no token.
            assert {each.status_code for each in try_in_vain(clients[visitor], visitor, url, None).values()} == {401}
        writing = send(Caller(world.cast.lead, read_only=True), "lead", "post", url, fields)
        assert writing.status_code == (403 if route.post else 405)
    if in_study and names_a_row(url):
        elsewhere = url.replace(f"/{world.study.slug}/", "/other/")
        responses = try_in_vain(callers["other_lead"], "other_lead", elsewhere, fields)
        assert responses["post" if route.post else "get"].status_code == 404


def test_a_token_opens_no_page(world, callers):
    response = callers["lead"].get(reverse("home:overview", args=[world.study.slug]))
    assert response.url.startswith(reverse("account_login"))
