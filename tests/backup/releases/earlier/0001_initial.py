from django.db import migrations, models


def write_note(apps, editor):
    """It refers to itself, and its text differs between installations."""
    text = f"made in {editor.connection.settings_dict['NAME']}"
    apps.get_model("releases", "Note").objects.create(id=1, text=text, follows_id=1)


class Migration(migrations.Migration):
    operations = [
        migrations.CreateModel(
            "Note",
            [
                ("id", models.AutoField(primary_key=True)),
                ("text", models.TextField()),
                ("follows", models.ForeignKey("releases.Note", models.PROTECT)),
            ],
        ),
        migrations.RunPython(write_note),
    ]
