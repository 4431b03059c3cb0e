"""What the tests do inside an installation. `python -m tests.backup.inside NAME...` prints each one's result."""

import json
import sys

from ecgreview.installation import prepare
from tests.upgrade.fixtures import EMAIL, GUARDED_EMAIL, PASSWORD, PATIENT_ID, STUDY


def observe():
    """All that a restore has to keep, read through the product and the ORM, and not by the backup's own code."""
    from allauth.mfa.adapter import get_adapter
    from allauth.mfa.models import Authenticator
    from django.db import transaction

    from annotations.accounts.models import User
    from annotations.cases import storage
    from annotations.cases.models import Attachment
    from annotations.cases.pseudonyms import pseudonym
    from annotations.studies.models import AuditEntry, Study
    from evaluations.runs.catalogue import endpoint_of
    from evaluations.runs.models import Model, Response

    study = Study.objects.get(slug=STUDY)
    hashes = {*Attachment.objects.values_list("pk", flat=True)}
    hashes.update(*Response.objects.values_list("images", flat=True))
    second_factor = Authenticator.objects.get(user__email=GUARDED_EMAIL, type="totp")
    seen = {
        "rows": _rows(),
        "files": {sha256: storage.digest(storage.get(sha256)) for sha256 in sorted(hashes)},
        "pseudonym": pseudonym(study, PATIENT_ID),
        "model_key": endpoint_of(Model.objects.get(name="simulated-model")).key,
        "totp_secret": get_adapter().decrypt(second_factor.data["secret"]),
        "signs_in": User.objects.get(email=EMAIL).check_password(PASSWORD),
        "site_log": list(AuditEntry.objects.filter(study=None).order_by("pk").values_list("action", flat=True)),
    }
    with transaction.atomic():  # Looking leaves no entry in the log.
        seen["exports"] = _exports(study)
        transaction.set_rollback(True)
    return seen


def _exports(study):
    from evaluations.results.exports.tables import EXPORTS, export_table
    from evaluations.results.report.snapshots import export_frozen, find_snapshot

    texts = {}
    for name in sorted(EXPORTS, key=lambda name: name != "audit"):
        texts[name] = b"".join(export_table(study, EXPORTS[name], None)).decode()
    texts["frozen-scores"] = b"".join(export_frozen(find_snapshot(study, "First"), "scores", None, False)).decode()
    return texts


def _rows():
    from django.apps import apps

    def written(value):
        return bytes(value).hex() if isinstance(value, bytes | memoryview) else repr(value)

    return {
        model._meta.label: sorted(
            json.dumps(row, sort_keys=True, default=written) for row in model._base_manager.values_list()
        )
        for model in apps.get_models(include_auto_created=True)
    }


def begin_an_upload():
    from annotations.studies.models import Study

    batch = Study.objects.get(slug=STUDY).batches.create(kind="cases", has_upload=True)
    batch.root.mkdir(parents=True)
    (batch.root / "Jane Doe.xml").write_text("Jane Doe")


def unfinished_work():
    from ecgreview.imports.models import Batch
    from evaluations.runs.models import Run

    run, batch = Run.objects.latest("pk"), Batch.objects.latest("created_at")
    return [run.state, run.pause_reason, batch.state, batch.has_upload]


def next_case_id():
    from annotations.studies.models import Study

    return Study.objects.get(slug=STUDY).cases.create(key="next").pk


def notes():
    """The table of the app that `tests.backup.releases` adds."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM releases_note")
        return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor.fetchall()]


if __name__ == "__main__":
    prepare()
    print(json.dumps([globals()[name]() for name in sys.argv[1:]]))
