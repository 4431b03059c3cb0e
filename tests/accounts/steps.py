"""What people do to get in, and the phone and the provider that they do it with."""

import base64
import re
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import flask
import oidc_provider_mock
import requests
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from werkzeug.serving import make_server

from annotations.studies.models import AuditEntry
from tests.factories import PASSWORD

PROVIDER_NAME = "St Anne’s"


def code_of(key):
    """What an authenticator app shows, by another library than the site's."""
    return TOTP(base64.b32decode(key.replace(" ", "")), 6, SHA1(), 30).generate(time.time()).decode()


def signing_in(user, password=PASSWORD, client=None, **headers):
    """The page that follows. Its `client` is the browser."""
    form = {"login": getattr(user, "email", user), "password": password}
    return (client or Client()).post(reverse("account_login"), form, follow=True, **headers)


def is_in(client):
    return client.get(reverse("account")).status_code == 200


def enrol(client, url=None):
    """Set up a second factor. Gives its key, the recovery codes and the page that shows them."""
    url = url or reverse("mfa_activate_totp")
    key = re.search(r'id="key">([A-Z2-7 ]+)<', client.get(url).text)[1]
    page = client.post(url, {"code": code_of(key)}, follow=True)
    return SimpleNamespace(key=key, codes=re.findall(r"<code>(\d{8})</code>", page.text), page=page)


def give_code(client, code):
    return client.post(reverse("mfa_authenticate"), {"code": code}, follow=True)


def let_pass(minutes):
    """Make every session that much older."""
    for row in Session.objects.all():
        session = row.get_session_store_class()(row.pk)
        for stamp in {"active_at", "signed_in_at"} & set(session.keys()):
            session[stamp] -= minutes * 60
        session.save()


def logged(study=None):
    return list(AuditEntry.objects.filter(study=study).order_by("pk").values_list("action", flat=True))


@contextmanager
def provider_running():
    """oidc-provider-mock on loopback. `forms` holds what it was sent, and `knows` adds a person."""
    app, forms = oidc_provider_mock.app(), []
    app.before_request(lambda: forms.append(flask.request.values.to_dict()))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    address = f"http://127.0.0.1:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, args=[0.05])
    thread.start()

    def knows(subject, **claims):
        requests.put(f"{address}/users/{subject}", json=claims, timeout=60).raise_for_status()
        return subject

    try:
        yield SimpleNamespace(address=address, forms=forms, knows=knows)
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
