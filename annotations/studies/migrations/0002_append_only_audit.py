"""The database itself refuses to change or delete an audit entry.

SQLite drops a table's triggers when a migration remakes the table, so such a migration must call `guard` again.
"""

from django.db import migrations

REFUSAL = "The audit log is append-only"
SQLITE_CHANGES = {
    "update": "TRUE",
    "delete": "TRUE",
    "insert": "EXISTS (SELECT 1 FROM studies_auditentry WHERE id = NEW.id)",  # REPLACE fires neither of the others.
}
GUARD = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_{verb} BEFORE {verb} ON studies_auditentry WHEN {condition}"
        f" BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
        for verb, condition in SQLITE_CHANGES.items()
    ],
    "postgresql": [
        "CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON studies_auditentry"
        " EXECUTE FUNCTION audit_refuse()",
    ],
}
UNGUARD = {
    "sqlite": [f"DROP TRIGGER audit_no_{verb}" for verb in SQLITE_CHANGES],
    "postgresql": ["DROP FUNCTION audit_refuse CASCADE"],
}


def guard(apps, editor):
    for statement in GUARD[editor.connection.vendor]:
        editor.execute(statement)


def unguard(apps, editor):
    for statement in UNGUARD[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("studies", "0001_initial")]
    operations = [migrations.RunPython(guard, unguard)]
