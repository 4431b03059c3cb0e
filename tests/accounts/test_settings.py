import runpy

import pytest

from annotations.errors import Refusal
from ecgreview.settings import base

ISSUER = {"OIDC_ISSUER": "https://login.example.org/", "OIDC_CLIENT_ID": "ecgreview"}


@pytest.fixture
def read(monkeypatch):
    """The settings that these variables give, leaving this process's as they are."""

    def settings(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"ECGREVIEW_{name}", value)
        return runpy.run_path(base.__file__.replace("base.py", "signing_in.py"))

    return settings


@pytest.mark.parametrize(
    ("variables", "blamed"),
    [
        ({"REQUIRE_TWO_FACTOR": "ture"}, "REQUIRE_TWO_FACTOR"),
        ({"IDLE_MINUTES": "2"}, "IDLE_MINUTES"),
        ({"PASSWORDS": "false"}, "OIDC_ISSUER"),
        ({"OIDC_ISSUER": "https://login.example.org"}, "OIDC_CLIENT_ID"),
        (ISSUER | {"OIDC_ISSUER": "http://localhost.example.org"}, "OIDC_ISSUER"),
        ({"EMAIL_URL": "smtp://mail.example.org"}, "URL"),
        ({"EMAIL_URL": "mail.example.org"}, "EMAIL_URL"),
        ({"EMAIL_URL": "smtp://user:pass/word@mail.example.org"}, "EMAIL_URL"),
    ],
)
def test_a_bad_setting_is_refused_by_name(variables, blamed, read):
    with pytest.raises(Refusal, match=f"^ECGREVIEW_{blamed} must be"):
        read(**variables)


def test_a_hospitals_settings(read, monkeypatch):
    monkeypatch.setattr(base, "SITE_URL", "https://ecg.example.org")
    found = read(EMAIL_URL="smtp+tls://ecg:p%40ss@mail.example.org", **ISSUER)
    expected = {
        "EMAIL_HOST": "mail.example.org",
        "EMAIL_PORT": 587,
        "EMAIL_HOST_PASSWORD": "p@ss",
        "EMAIL_USE_TLS": True,
        "DEFAULT_FROM_EMAIL": "ecgreview@ecg.example.org",
        "ALLAUTH_TRUSTED_PROXY_COUNT": 1,
        "IDLE_MINUTES": 30,
    }
    assert {name: found[name] for name in expected} == expected


def test_the_demo_ignores_them(read, monkeypatch):
    monkeypatch.setattr(base, "DEMO", True)
    found = read(REQUIRE_TWO_FACTOR="true", PASSWORDS="false", IDLE_MINUTES="5", **ISSUER)
    assert not any(found[name] for name in ("REQUIRE_TWO_FACTOR", "IDLE_MINUTES", "OIDC_ISSUER"))
