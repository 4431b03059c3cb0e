import pytest

from tests import factories
from tests.imports.importing import run_import


@pytest.fixture
def bring(study, tmp_path):
    """Imports a table's text, by default into the small study with the cases 007, b and c."""
    for key in ("007", "b", "c"):
        factories.case(study, key)

    def imported(kind, text, into=study, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        batch = run_import(into, kind, tmp_path / name, **options)
        outcomes = list(batch.outcomes.order_by("pk"))
        batch.statuses = [outcome.status for outcome in outcomes]
        batch.reasons = [outcome.reason for outcome in outcomes if outcome.status == "rejected"]
        return batch

    return imported
