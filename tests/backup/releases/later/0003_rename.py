from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("releases", "0002_shout")]
    operations = [
        migrations.RenameField("Note", "text", "body"),
        migrations.AddField("Note", "stars", models.IntegerField(default=3)),
    ]
