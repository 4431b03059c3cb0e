"""Where the upgrade fixtures are, and the made-up secrets that are in every one of them."""

from pathlib import Path

FOLDER = Path(__file__).parent.parent / "fixtures" / "upgrade"

STUDY = "simulated"
EMAIL = "lead@fixture.invalid"
GUARDED_EMAIL = "guarded@fixture.invalid"
PASSWORD = "only for the fixtures"
SECRET_KEY = "this-key-is-public-and-serves-only-the-upgrade-fixtures-of-ecgreview"
MODEL_KEY = "made-up-model-key"
TOTP_SECRET = "FIXTUREFIXTUREFIXTUREFIXTUREFIXT"
PATIENT_ID = "SIM-000123"


def releases():
    """Oldest first."""
    return sorted(FOLDER.iterdir(), key=lambda folder: [int(part) for part in folder.name.split(".")])
