"""`python -m tests.upgrade.study` fills an empty installation with a small simulated study, with work in every state.

Each case is named for the state that it is left in. It is imported when its turn comes, so it is next in the queue.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain, count
from pathlib import Path

import numpy as np
from django.apps import apps
from django.contrib.auth import get_user_model
from PIL import Image

from ecgreview.installation import prepare
from tests.forms import forms_of
from tests.model_server import ModelServer, OutOfQuota
from tests.upgrade import fixtures
from tests.upgrade.fixtures import PEOPLE, STUDY
from tests.upgrade.people import HOME, Person, command

TEMPLATE = """
name: Upgrade fixture
simulated: true
min_support: 1
double_grade_share: 1
tasks:
  - slug: read
    prompt: Read this ECG.
    fields:
      - {slug: heart_rate, kind: number, unit: bpm, tolerance: 5}
      - {slug: rhythm, kind: choice, options: [regular, irregular]}
      - {slug: findings, kind: labels, options: [AF, LBBB, RBBB]}
  - slug: report
    prompt: Report this ECG.
    fields:
      - {slug: report, kind: text}
"""
AWKWARD_TEXT = 'Dyspnée, 胸痛 🫀 "quoted" back\\slash\ttab\n\\N\nsecond line'
# PostgreSQL keeps these keys in another order, and these numbers in another form.
AWKWARD_FACTS = {"weight_kg": 0.1 + 0.2, "z": 1e22, "tiny": 1e-7, "note": "1e+22", "b": 80.0}
POINTS = "Atrial fibrillation\nFast ventricular rate"
OTHER_READ = {"-heart_rate": "110", "-rhythm": "irregular"}
OTHER_GRADE = {"-point1": "missed", "-mark0": "20"}
FAR_AHEAD, LONG_AGO = datetime(2200, 1, 1, tzinfo=UTC), datetime(2000, 1, 1, tzinfo=UTC)


class Study:
    def __init__(self, scratch):
        self.scratch = scratch
        (scratch / "study.yaml").write_text(TEMPLATE)
        command("study", "create", STUDY, "--template", scratch / "study.yaml")
        Image.new("RGB", (320, 240), "pink").save(scratch / "scan.png")
        leads = "I,II,III,aVR,aVL,aVF,V1,V2,V3,V4,V5,V6"
        beats = np.tile(np.sin(np.arange(1000) * np.pi / 80) ** 40, (12, 1)).T
        np.savetxt(scratch / "signal.csv", beats, "%.2f", ",", header=leads, comments="")

    def add_people(self):
        from allauth.mfa.totp.internal.auth import TOTP

        def account(name):
            user = get_user_model()(name=f"Simulated {name}", email=f"{name}@fixture.invalid", is_admin=name == "lead")
            user.set_password(fixtures.PASSWORD if name in ("lead", "guarded") else None)
            user.save()
            return user

        study = rows_of("studies.Study").get()
        for role, names in PEOPLE.items():
            for user in map(account, names):
                study.members.create(user=user, name=user.name, **{f"is_{role}": True})
        TOTP.activate(account("guarded"), fixtures.TOTP_SECRET)

    def load(self, kind, *rows, options=()):
        with (path := self.scratch / f"{kind}.csv").open("w", newline="", encoding="utf-8") as file:
            table = csv.DictWriter(file, dict.fromkeys(chain(*rows)))
            table.writeheader()
            table.writerows(rows)
        command("import", kind, STUDY, path, *options)

    def add_case(self, case, file="scan.png", more="", **columns):
        row = {"case_id": case, "file": file, "context": f"Simulated case {case}.{more}", **columns}
        self.load("cases", row, options=["--rate", 100, "--unit", "mV"])

    def set_reference(self, case, points):
        self.load("references", {"case_id": case, "task": "report", "report": "Fast AF.", "key_points": points})

    def add_replies(self, case):
        self.add_case(case)
        closed = {"heart_rate": 120, "rhythm": "irregular", "findings": "AF"}
        self.load("references", {"case_id": case, "task": "read", **closed})
        self.set_reference(case, POINTS)
        texts = {"terse": "Atrial fibrillation.", "wordy": "Atrial fibrillation with a fast ventricular rate."}
        self.load("responses", *({"case_id": case, "task": "report", "model": m, "text": t} for m, t in texts.items()))

    def read(self):
        first, second = Person("first-reader"), Person("second-reader")
        self.add_case("settled", "signal.csv", f" {AWKWARD_TEXT}", patient_id=fixtures.PATIENT_ID)
        rows_of("cases.Case").update(metadata=AWKWARD_FACTS)
        for case in ("settled", "being-adjudicated", "disputed"):
            if case != "settled":
                self.add_case(case)
            first.open("read/").submit()
            second.open("read/").submit(OTHER_READ)
            if case == "settled":
                Person("senior").open("adjudicate/").submit()
            elif case == "being-adjudicated":
                Person("holding-senior").open("adjudicate/").save({"-heart_rate": "91"})
        for case, reader in (("being-read", "holding-reader"), ("lapsed", "lapsed-reader"), ("read-once", None)):
            self.add_case(case)
            first.open("read/").submit()
            if reader:
                Person(reader).open("read/").save({"-heart_rate": "72", "-report": f"Half a report: {case}"})
        self.add_case("flagged")
        first.open("read/").submit({"flag_comment": "Simulated flag."}, "flag/unreadable/")
        self.add_case("unread")

    def grade(self):
        first, second = Person("first-grader"), Person("second-grader")
        for case, changes in {"graded": {}, "stale": {}, "regraded": OTHER_GRADE, "contested": OTHER_GRADE}.items():
            self.add_replies(case)
            first.open("grade/").submit()
            second.open("grade/").submit(changes)
            if case == "regraded":
                Person("senior").open("settle-grades/").submit()
        for case in ("being-graded", "graded-once"):
            self.add_replies(case)
            first.open("grade/").submit()
            if case == "being-graded":
                Person("holding-grader").open("grade/").save({"-point0": "contradicted", "-mark0": "75"})
        self.add_replies("challenged")
        first.open("grade/").submit({"challenge-reason": "Simulated challenge."}, "challenge/")
        self.add_replies("ungraded")
        self.set_reference("stale", f"{POINTS}\nNo ST elevation")
        self.load("responses", {"case_id": "graded", "task": "read", "model": "terse", "text": "Hard to say."})

    def run_models(self):
        calls = count()
        replies = {
            "simulated-model": fixtures.REPLY,
            "paused-model": lambda request: fixtures.REPLY if next(calls) < 3 else OutOfQuota(),
            "simulated-judge": _verdicts,
        }
        lead = Person("lead")
        for name, reply in replies.items():
            with ModelServer(reply=reply, key=fixtures.MODEL_KEY) as server:
                where = ["--provider", "openai-compatible", "--base-url", server.url, "--model-id", f"{name}-id"]
                command("model", "add", name, *where, "--concurrency", 1)
                _store_key(lead, name)
                if name == "simulated-judge":
                    _apart("judge", STUDY, "--model", name)
                else:
                    _apart("run", STUDY, "--model", name, "--task", "read", status=int(name == "paused-model"))
        _apart("run", STUDY, "--model", "majority-baseline", "--task", "read")

    def close(self):
        lead = Person()
        lead.send("/account/sign-in/", {"login": fixtures.EMAIL, "password": fixtures.PASSWORD})
        self.add_case("erased")
        lead.send(f"{HOME}cases/{rows_of('cases.Case').get(key='erased').pk}/erase/", {"understood": "on"})
        lead.send(f"{HOME}snapshots/freeze/", {"name": "First"})
        lead.send("/account/tokens/", {"name": "A script", "read_only": "yes", "days": 1})
        # These have to hold whenever the fixture is opened.
        assert rows_of("api.Token").update(digest=sha256(fixtures.TOKEN.encode()).hexdigest(), expires_at=FAR_AHEAD)
        for table in ("reads.Assignment", "reads.Adjudication", "grading.Sheet"):
            assert rows_of(table).filter(state="open").update(lease_until=FAR_AHEAD)
        assert rows_of("reads.Assignment").filter(state="open", case__key="lapsed").update(lease_until=LONG_AGO)


def rows_of(label):
    return apps.get_model(label).objects.all()


def _apart(*arguments, status=0):
    """A process that has followed a run to its end starts no other."""
    program = [sys.executable, "-c", "from ecgreview.cli.main import main; main()"]
    assert subprocess.run([*program, *arguments], timeout=300).returncode == status


def _store_key(lead, name):
    address = f"/models/{rows_of('runs.Model').get(name=name).pk}/"
    form = next(form for form in forms_of(lead.get(address).text) if "model_id" in form.values)
    assert lead.send(address, form.values | {"key": fixtures.MODEL_KEY, "max_image_side": 256}).redirect_chain


def _verdicts(request):
    numbers = re.findall(r"^BEGIN KEY POINT (\d+) ", request.text, re.MULTILINE)
    points = [{"number": 1, "quote": "Atrial fibrillation", "verdict": "covered"}]
    points += [{"number": int(number), "quote": "", "verdict": "missed"} for number in numbers[1:]]
    return json.dumps(
        {"points": points, "reason": "Simulated.", "marks": {"holistic": 60}, "harm": "none", "errors": []}
    )


if __name__ == "__main__":
    prepare()
    with tempfile.TemporaryDirectory() as folder:
        study = Study(Path(folder))
        for step in (study.add_people, study.read, study.grade, study.run_models, study.close):
            step()
