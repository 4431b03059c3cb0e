import secrets

import django.db.models.deletion
from django.db import migrations, models


def start_at_random(apps, schema_editor):
    """Two copies of a study from before revisions may differ, so they must not share cached results."""
    revisions = apps.get_model("results", "TaskRevision").objects
    for task in apps.get_model("studies", "Task").objects.all():
        revisions.create(task=task, reset=secrets.randbits(62))


class Migration(migrations.Migration):
    dependencies = [
        ("results", "0001_initial"),
        ("studies", "0003_site_entries_by_target"),
    ]

    operations = [
        migrations.CreateModel(
            name="TaskRevision",
            fields=[
                ("task", models.OneToOneField(db_constraint=False, on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name="+", serialize=False, to="studies.task")),
                ("grades", models.BigIntegerField(default=0)),
                ("answers", models.BigIntegerField(default=0, help_text="For its reads, references and responses.")),
                ("shared", models.BigIntegerField(default=0, help_text="For what all tasks depend on, such as the cases that count.")),
                ("reset", models.BigIntegerField(default=0, help_text="For an erasure or a restore.")),
            ],
        ),
        migrations.RunPython(start_at_random, migrations.RunPython.noop),
    ]
