"""What a generator of requests seldom finds by itself."""

import json

import pytest
from django.core.cache import cache

from annotations.studies.models import Study
from ecgreview.api.schema import document
from tests import factories

pytestmark = pytest.mark.postgres

STUDIES = "/api/v1/studies/"
HUGE = "9" * 400


def test_a_query_is_never_half_understood(api):
    for address, name in {
        "cases/?caseid=a": "caseid",
        "cases/?page=1&page=2": "page",
        "cases/?page_size=1001": "page_size",
        "cases/?excluded=maybe": "excluded",
        "runs/?state=done": "state.0",
        "scores/?where.sex=F": "where.sex",
        "scores/?where=sex": "where.0",
        "scores/?band=age=60..40": "",
        "responses/?page=2": "page",
        "tables/reads.csv?where=sex=F": "",
        "tables/scores.csv?model=a": "model",
        "?format=json": "format",
    }.items():
        error = api.read(address, 400)
        assert (error["code"], list(error["faults"])) == ("invalid", [name]), address
    assert api.read("cases/", 404, page=2)["detail"] == "The last page is 1."
    assert "end with a slash" in api.send("runs", 404)["detail"]


def test_no_parameter_of_any_list_fails_on_what_a_database_cannot_hold(api, study):
    factories.case(study)
    tried = 0
    for path, methods in document()["paths"].items():
        address = path.replace("{study}", study.slug)
        for parameter in () if "{" in address else methods.get("get", {}).get("parameters", ()):
            for value in ("a=%00", "a=%ED%A0%80", HUGE) if parameter["in"] == "query" else ():
                assert api.get(f"{address}?{parameter['name']}={value}").status_code in (200, 400), (path, parameter)
                tried += 1
                cache.clear()  # Of the throttle.
    assert tried > 200
    for address in (f"cases/{HUGE}/", f"runs/{HUGE}/", f"runs/{HUGE * 20}/", "attachments/%00/", f"{STUDIES}%00/"):
        api.read(address, 404)


def test_no_body_fails_on_it_either(api, study):
    factories.case(study)
    bodies = {
        STUDIES: {"slug": "new", "name": "New", "template": "ecg-report", "template_yaml": ""},
        "runs/": {
            "model": "rule-based",
            "tasks": [],
            "condition": "",
            "repeats": 1,
            "temperature": 0,
            "spending_cap": 1,
        },
    }
    for address, body in bodies.items():
        required = dict([next(iter(body.items()))])
        for value in ("\0", "a\ud800", int(HUGE), "nan", ["\0"], {"\ud800": 1}, {"tag": "\0"}, {"seed": int(HUGE)}):
            for name in (*body, "selection"):
                if (name, value) not in (("slug", "nan"), ("name", "nan")):
                    sent = json.dumps(required | {name: value})
                    assert api.post(address, sent).status_code in (400, 409), sent
        for sent in ("[" * 100_000, "null", "[]", '"a"', b"\xff", '{"a": NaN}', HUGE * 20, " " * 3_000_000):
            assert api.post(address, sent).status_code == 400, sent[:20]
        assert api.post(address, "a=1", "text/plain").status_code == 415
    assert (Study.objects.count(), study.runs.count()) == (1, 0)


def test_nor_does_a_template(api):
    for text in (
        'name: "\\ud800"',
        'name: "\\UFFFFFFFF"',
        "[" * 2000,
        f"name: a\nmin_support: {HUGE}",
        "name: a\n~: b",
    ):
        assert "template_yaml" in api.send(STUDIES, 400, slug="new", template_yaml=text)["detail"]
    text = 'name: "a\\0b"\ninstructions: !!binary AA==\nshown_metadata: ["\\0", !!timestamp x, !!int y]'
    assert api.send(STUDIES, 201, slug="new", template_yaml=text)["name"] == "ab"
