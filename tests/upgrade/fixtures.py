"""Where each release's fixtures are, and the made-up names and secrets that are in every one of them."""

import gzip
import json
from pathlib import Path
from zipfile import ZipFile

FOLDER = Path(__file__).parent.parent / "fixtures" / "upgrade"

STUDY = "simulated"
CASES = 16
EMAIL = "lead@fixture.invalid"
GUARDED_EMAIL = "guarded@fixture.invalid"
PASSWORD = "only for the fixtures"
SECRET_KEY = "this-key-is-public-and-serves-only-the-upgrade-fixtures-of-ecgreview"
MODEL_KEY = "made-up-model-key"
TOTP_SECRET = "FIXTUREFIXTUREFIXTUREFIXTUREFIXT"
TOKEN = "ecgr_made-up-token-of-the-upgrade-fixtures"
PATIENT_ID = "SIM-000123"
REPLY = '{"heart_rate": 71.5, "rhythm": "regular", "findings": ["AF"]}'
# Those who hold a lease come first, so that nobody waits for them.
PEOPLE = {
    "reader": ["holding-reader", "first-reader", "second-reader", "lapsed-reader"],
    "senior": ["holding-senior", "senior"],
    "grader": ["holding-grader", "first-grader", "second-grader"],
    "lead": ["lead"],
}


def releases():
    """Oldest first."""
    return sorted(FOLDER.iterdir(), key=lambda folder: [int(part) for part in folder.name.split(".")])


def stored(release, name):
    return json.loads(gzip.decompress((release / f"{name}.json.gz").read_bytes()))


def unpack_home(release, site):
    with ZipFile(release / "home.zip") as home:
        home.extractall(site.folder / "home")
