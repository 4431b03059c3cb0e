import os

from django.db import migrations
from django.db.models.functions import Upper


def shout(apps, editor):
    apps.get_model("releases", "Note").objects.update(text=Upper("text"))
    if os.environ.get("TEST_MIGRATION_FAILS"):
        editor.execute("SELECT * FROM no_such_table")


class Migration(migrations.Migration):
    dependencies = [("releases", "0001_initial")]
    operations = [migrations.RunPython(shout)]
