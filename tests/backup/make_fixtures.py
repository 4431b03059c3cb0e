"""`python -m tests.backup.make_fixtures` writes this release's upgrade fixtures into tests/fixtures/upgrade/RELEASE/.

They are a backup and a SQLite home of one small simulated study, and what could be seen in it when they were made.
Run it for each release. Never remake those of an earlier one: later releases have to open them as they are.
"""

import json
import os
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile

from ecgreview.installation import prepare
from tests.backup.fixtures import (
    EMAIL,
    FOLDER,
    GUARDED_EMAIL,
    MODEL_KEY,
    PASSWORD,
    PATIENT_ID,
    SECRET_KEY,
    STUDY,
    TOTP_SECRET,
)
from tests.backup.inside import observe
from tests.model_server import ModelServer

CASES = 6
AWKWARD_TEXT = 'Dyspnée, 胸痛 🫀 "quoted" back\\slash\ttab\n\\N\nsecond line'
# PostgreSQL keeps these keys in another order, and these numbers in another form.
AWKWARD_FACTS = {"weight_kg": 0.1 + 0.2, "z": 1e22, "tiny": 1e-7, "note": "1e+22", "b": 80.0}


def add_people(study):
    from allauth.mfa.totp.internal.auth import TOTP

    from annotations.accounts.registration import create_account
    from annotations.studies.membership import add_member
    from annotations.studies.models import Role

    lead = create_account("Simulated lead", EMAIL, PASSWORD, is_admin=True)
    add_member(study, lead, [Role.LEAD], None)
    TOTP.activate(create_account("Simulated person with a second factor", GUARDED_EMAIL, PASSWORD), TOTP_SECRET)
    return lead


def add_cases(study):
    from annotations.cases.pseudonyms import pseudonym
    from ecgreview.demo import generated

    with patch.object(generated, "N_CASES", CASES):
        cases = generated.add_cases(study)
    first = next(iter(cases))
    first.patient, first.context = pseudonym(study, PATIENT_ID), AWKWARD_TEXT
    first.metadata |= AWKWARD_FACTS
    first.save()
    return cases


def add_runs(study):
    from annotations.studies.design import find_tasks
    from evaluations.runs.baselines import BASELINES
    from evaluations.runs.catalogue import find_model, save_model
    from evaluations.runs.jobs import work_on
    from evaluations.runs.models import Model
    from evaluations.runs.starting import start_run

    reply = json.dumps({"heart_rate": 71.5, "rhythm": "regular", "diagnoses": ["NORM"], "report": "Sinus rhythm."})
    with ModelServer(reply=reply) as server:
        model = Model(name="simulated-model", provider="openai-compatible", model_id="m", base_url=server.url)
        model.max_image_side = 256
        for each in (save_model(model, MODEL_KEY, None), *map(find_model, BASELINES)):
            work_on(start_run(study, each, find_tasks(study, []), None))


def fill():
    from annotations.studies.design import create_study
    from annotations.studies.templates import load_template
    from ecgreview.api.tokens import create_token
    from ecgreview.demo import people
    from ecgreview.erasure import erase_case
    from evaluations.results.report.snapshots import freeze
    from evaluations.results.scoring.scope import EVERYTHING

    settings = {"name": "Upgrade fixture", "simulated": True, "min_support": 1, "double_grade_share": 0.5}
    study = create_study(STUDY, load_template("ecg-report").model_copy(update=settings), None)
    lead = add_people(study)
    create_token(lead, "A script", 1, read_only=True)
    people.simulate_reading(study, add_cases(study))
    add_runs(study)
    people.simulate_grading(study)
    erase_case(study.cases.create(key="erased"), lead)
    freeze(study, "First", lead, EVERYTHING)


def main(home):
    for name in [name for name in os.environ if name.startswith("ECGREVIEW_")]:
        del os.environ[name]
    os.environ.update(ECGREVIEW_HOME=str(home), DATABASE_URL="", REDIS_URL="")
    (home / "secret-key").write_text(SECRET_KEY)
    prepare()
    from django.db import connection

    from ecgreview.backup.saving import back_up

    fill()
    folder = FOLDER / version("ecgreview")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    back_up(folder / "backup.zip")
    connection.close()
    with ZipFile(folder / "home.zip", "w", ZIP_DEFLATED) as zipped:
        for path in (home / "ecgreview.sqlite3", home / "secret-key", *sorted(home.glob("files/*/*"))):
            zipped.write(path, path.relative_to(home))
    seen = observe()
    with ZipFile(folder / "expected.zip", "w", ZIP_DEFLATED) as zipped:
        zipped.writestr("facts.json", json.dumps({name: seen[name] for name in ("files", "pseudonym")}, indent=1))
        for name, text in seen["exports"].items():
            zipped.writestr(f"{name}.csv", text)
    print(f"Wrote {folder}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
