import pytest
from django.db import connection

from annotations.studies.models import AuditEntry
from annotations.work import sql

pytestmark = pytest.mark.postgres


def test_postgres_learns_of_many_new_rows_once_they_are_committed(db, django_capture_on_commit_callbacks):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite needs no telling")
    connection.cursor().execute("LOCK studies_auditentry IN SHARE UPDATE EXCLUSIVE MODE")  # Keeps autovacuum off it.
    AuditEntry.objects.bulk_create(AuditEntry(action="rare") for _ in range(1234))
    with django_capture_on_commit_callbacks(execute=True):
        sql.analyse_after(1234, AuditEntry)
    assert "rows=1234 " in AuditEntry.objects.filter(action="rare").explain()
