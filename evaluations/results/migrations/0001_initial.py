import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('studies', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Snapshot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('filters', models.CharField(blank=True, help_text='Its scope, as in a URL.', max_length=100)),
                ('format', models.PositiveSmallIntegerField()),
                ('contents', models.BinaryField(help_text='Compressed JSON, which keeps the order of keys and every digit.')),
                ('digests', models.JSONField(help_text='By table, a hash of its figures, to hold against the live ones.')),
                ('interim', models.BooleanField(help_text='Answers, references or grades were still to come.')),
                ('frozen_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('frozen_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='snapshots', to='studies.study')),
            ],
            options={
                'ordering': ['-pk'],
                'constraints': [models.UniqueConstraint(fields=('study', 'name'), name='snapshot_names_differ')],
            },
        ),
    ]
