"""`python -m tests.upgrade.visit STEP...` goes through an installation of the fixture, and prints what it finds.

The release that made the fixture was visited in the same way, and what it showed is the expected value.
"""

import hashlib
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from django.apps import apps

from ecgreview.installation import prepare
from tests.model_server import ModelServer
from tests.upgrade import fixtures
from tests.upgrade.fixtures import PEOPLE, STUDY
from tests.upgrade.people import HOME, Person, body_of, command

# The log comes first, because each export adds to it.
TABLES = (
    *("audit", "cases", "references", "reads", "responses", "grades", "scores", "leaderboard", "comparisons"),
    *("agreement", "judge-agreement", "reader-scores", "encoders", "encoder-fits"),
)
API = f"/api/v1/studies/{STUDY}/"


def look():
    """All that can be seen without doing any work."""
    lead, script = Person("lead"), Person(authorization=f"Bearer {fixtures.TOKEN}")
    tables = {name: body_of(lead.get(f"{HOME}exports/{name}.csv")).decode() for name in TABLES}
    tables["frozen scores"] = body_of(lead.get(f"{HOME}snapshots/1/scores.csv")).decode()
    for page in ("snapshots/1/report/", "results/", "report/", "work/", "cases/", "runs/"):
        body_of(lead.get(HOME + page))
    api = {name: json.loads(body_of(script.get(API + name))) for name in ("", "tasks/", "cases/", "models/", "runs/")}
    files = apps.get_model("cases", "Attachment").objects.order_by("pk").values_list("pk", flat=True)
    return {
        "tables": tables,
        "api": api,
        "files": [hashlib.sha256(body_of(script.get(f"{API}attachments/{each}/"))).hexdigest() for each in files],
        "waiting": _waiting(_everyone()),
    }


def sign_in():
    """Passwords and second factors are stored under the secret key."""
    from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value

    lead, guarded = Person(), Person()
    lead.send("/account/sign-in/", {"login": fixtures.EMAIL, "password": fixtures.PASSWORD})
    asked = guarded.send("/account/sign-in/", {"login": fixtures.GUARDED_EMAIL, "password": fixtures.PASSWORD})
    before = guarded.get("/").status_code
    for _ in range(2):  # The first code may run out on its way.
        code = format_hotp_value(hotp_value(fixtures.TOTP_SECRET, int(time.time()) // 30))
        guarded.send(asked.request["PATH_INFO"], {"code": code})
    return [lead.get("/").status_code, before, guarded.get("/").status_code]


def finish():
    """Everyone in turn does all that they are offered, a case is added, and the paused run is resumed."""
    people, turns = _everyone(), []
    for name, person in people.items():
        for queue, (count, _) in person.queues().items():
            screen, offered = person.open(queue), []
            while screen:
                offered.append([screen.case, *screen.shown])
                assert len(offered) <= count, (name, queue, offered)
                screen = screen.submit()
            turns.append({"person": name, "queue": queue, "offered": sorted(offered)})
    waiting = _waiting(people)
    with TemporaryDirectory() as folder:
        (later := Path(folder, "later.csv")).write_text(f"case_id,patient_id,context\nlater,{fixtures.PATIENT_ID},Back")
        command("import", "cases", STUDY, later)
    patients = {row["case_id"]: row["patient_id"] for row in people["lead"].table(f"{HOME}exports/cases.csv")}
    with ModelServer(reply=fixtures.REPLY, key=fixtures.MODEL_KEY) as server:
        apps.get_model("runs", "Model").objects.filter(name="paused-model").update(base_url=server.url)
        command("run", STUDY, "--model", "paused-model", "--resume")
    scores = people["lead"].table(f"{HOME}exports/scores.csv")
    columns = ("model", "task", "field", "label", "metric", "source", "value", "n_responses")
    return {
        "turns": turns,
        "waiting": waiting,
        "new_case": {
            "same_patient": patients["later"] == patients["settled"],
            "reader": people["first-reader"].queues(),
        },
        "calls": len(server.requests),
        "scores": [[row[column] for column in columns] for row in scores],
    }


def leave_traces():
    """Leave in Redis what a server does that is stopped at work: cached values, and a message for each task."""
    from ecgreview.celery import app
    from tests.upgrade.interface import EXAMPLE_ARGUMENTS, celery_tasks

    Person("second-grader").open("grade/")
    Person().send("/account/sign-in/", {"login": fixtures.EMAIL, "password": "a wrong one"})
    for name, types in celery_tasks().items():
        app.send_task(name, [EXAMPLE_ARGUMENTS[each] for each in types])
    # Only a large study's pages leave their computing to a worker.
    with patch("evaluations.results.derived.LARGE", 0):
        body_of(Person("lead").get(f"{HOME}results/cost/"))
        body_of(Person("lead").get(f"{HOME}results/subgroups/"))


def _everyone():
    return {name: Person(name) for names in PEOPLE.values() for name in names}


def _waiting(people):
    return {name: person.queues() for name, person in people.items()}


if __name__ == "__main__":
    prepare()
    print(json.dumps({name: globals()[name]() for name in sys.argv[1:]}))
