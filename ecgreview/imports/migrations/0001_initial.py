import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('cases', '0001_initial'),
        ('studies', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Batch',
            fields=[
                ('lease_until', models.DateTimeField(blank=True, null=True)),
                ('lease_token', models.UUIDField(blank=True, null=True)),
                ('state', models.CharField(choices=[('preparing', 'Preparing'), ('queued', 'Queued'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed')], default='preparing', max_length=16)),
                ('done', models.PositiveIntegerField(default=0)),
                ('total', models.PositiveIntegerField(blank=True, null=True)),
                ('error', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('kind', models.CharField(choices=[('cases', 'Cases'), ('references', 'References'), ('reads', 'Reads'), ('responses', 'Responses'), ('grades', 'Grades')], max_length=16)),
                ('benchmark', models.CharField(blank=True, help_text='The title of the one that was recognised.', max_length=200)),
                ('chosen', models.JSONField(default=dict)),
                ('has_upload', models.BooleanField(default=False, help_text='Whether its files are here, for a worker to read.')),
                ('file_count', models.PositiveIntegerField(default=0)),
                ('byte_count', models.PositiveBigIntegerField(default=0)),
                ('warnings', models.JSONField(default=list)),
                ('actor', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='batches', to='studies.study')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Outcome',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('origin', models.TextField()),
                ('other_files', models.TextField(blank=True, help_text='Those that were read or left out with it.')),
                ('status', models.CharField(choices=[('created', 'Created'), ('present', 'Already there'), ('rejected', 'Rejected'), ('ignored', 'Ignored')], max_length=16)),
                ('reason', models.TextField(blank=True)),
                ('warnings', models.TextField(blank=True, help_text='One a line.')),
                ('key_digest', models.CharField(blank=True, db_index=True, help_text='Ties it to a case that was not there at the time.', max_length=64)),
                ('batch', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='outcomes', to='imports.batch')),
                ('case', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='cases.case')),
            ],
            options={
                'ordering': ['position'],
                'constraints': [models.UniqueConstraint(fields=('batch', 'position'), name='outcome_positions_differ')],
            },
        ),
    ]
