"""What some tests need from the machine. A missing need skips the test, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).resolve().parent.parent
ON_POSTGRES = bool(os.environ.get("TEST_DATABASE_URL"))


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared_data(*parts):
    """A path among the real ECGs, which are kept beside the checkout. Call it inside a test or fixture."""
    path = ROOT.parent.joinpath("shared", "data", *parts)
    if not path.exists():
        missing("needs the real ECGs in ../shared/data")
    return path


def program(*names):
    """The path of the first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or missing(f"needs {names[0]} on the PATH")


def postgres():
    """The address of a PostgreSQL server on which tests may create databases."""
    url = os.environ.get("TEST_DATABASE_URL") or "postgres:///postgres"
    try:
        psycopg.connect(url, dbname="postgres", connect_timeout=5).close()
    except psycopg.OperationalError:
        missing("needs a PostgreSQL server: start one, or name one in TEST_DATABASE_URL")
    return url
