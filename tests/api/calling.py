import csv
import io
from uuid import uuid4

from django.test import Client

from annotations.accounts.tokens import create_token


def secret_of(person, read_only=False):
    return create_token(getattr(person, "user", person), uuid4().hex, 1, read_only=read_only)[1]


class Caller(Client):
    """A script with a person's token. An address without a leading slash is within the member's study."""

    def __init__(self, person, read_only=False):
        super().__init__(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret_of(person, read_only)}"})
        self.base = f"/api/v1/studies/{person.study.slug}/" if hasattr(person, "study") else "/api/v1/"

    def generic(self, method, path, *arguments, **options):
        return super().generic(
            method, path if path.startswith(("/", "http")) else self.base + path, *arguments, **options
        )

    def post(self, path, data=None, content_type="application/json", **options):
        return super().post(path, data, content_type, **options)

    def read(self, path, status=200, /, **query):
        response = self.get(path, query)
        assert response.status_code == status, response.text
        return response.json()

    def send(self, path, status=200, /, **body):
        response = self.post(path, body)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def rows(self, path, **query):
        page = self.read(path, **query)
        found = page["results"]
        while page["next"]:
            page = self.read(page["next"])
            found += page["results"]
        return found

    def table(self, name, **query):
        return rows_of(self.get(f"tables/{name}.csv", query, headers={"Accept": "text/csv"}))


def rows_of(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.getvalue().decode(), newline="")))
