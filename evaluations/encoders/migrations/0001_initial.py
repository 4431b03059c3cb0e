import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('cases', '0001_initial'),
        ('runs', '0001_initial'),
        ('studies', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='EmbeddingSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_until', models.DateTimeField(blank=True, null=True)),
                ('lease_token', models.UUIDField(blank=True, null=True)),
                ('state', models.CharField(choices=[('preparing', 'Preparing'), ('queued', 'Queued'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed')], default='preparing', max_length=16)),
                ('done', models.PositiveIntegerField(default=0)),
                ('total', models.PositiveIntegerField(blank=True, null=True)),
                ('error', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
                ('name', models.CharField(help_text='Of the encoder, as results show it.', max_length=100)),
                ('condition', models.CharField(default='clean', max_length=60)),
                ('source', models.CharField(choices=[('file', 'From a file'), ('hugging-face', 'Hugging Face'), ('random-encoder', 'Random weights, on the image'), ('random-signal-encoder', 'Random weights, on the signal')], max_length=24)),
                ('checkpoint', models.CharField(blank=True, help_text="A Hugging Face model's id or folder.", max_length=500)),
                ('weights_sha256', models.CharField(blank=True, help_text='Of the weights that computed it.', max_length=64)),
                ('dimensions', models.PositiveIntegerField(default=0)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='embedding_sets', to='studies.study')),
            ],
            options={
                'ordering': ['name', 'condition'],
            },
        ),
        migrations.CreateModel(
            name='Embedding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('inputs', models.CharField(blank=True, help_text='If computed, a hash of what from.', max_length=64)),
                ('fault', models.TextField(blank=True, help_text='Why the case could not be encoded, and has no vector.')),
                ('vector', models.BinaryField(help_text='Little-endian float32.')),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='embeddings', to='cases.case')),
                ('embedding_set', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='embeddings', to='encoders.embeddingset')),
            ],
        ),
        migrations.CreateModel(
            name='LabelText',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('encoder', models.CharField(help_text='The name of its sets.', max_length=100)),
                ('label', models.TextField(help_text="The option's value.")),
                ('description', models.TextField(blank=True)),
                ('vector', models.BinaryField(help_text='Little-endian float32, once it is computed.', null=True)),
                ('field', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='studies.field')),
            ],
        ),
        migrations.CreateModel(
            name='Probe',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_until', models.DateTimeField(blank=True, null=True)),
                ('lease_token', models.UUIDField(blank=True, null=True)),
                ('state', models.CharField(choices=[('preparing', 'Preparing'), ('queued', 'Queued'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed')], default='preparing', max_length=16)),
                ('done', models.PositiveIntegerField(default=0)),
                ('total', models.PositiveIntegerField(blank=True, null=True)),
                ('error', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
                ('method', models.CharField(choices=[('linear', 'Linear probe'), ('zero-shot', 'Zero-shot')], max_length=16)),
                ('percents', models.JSONField(default=list, help_text='Of the training split.')),
                ('draws', models.PositiveSmallIntegerField(default=1)),
                ('seed', models.PositiveIntegerField(default=1)),
                ('digest', models.CharField(blank=True, help_text='Of all that its predictions depend on.', max_length=64)),
                ('embeddings', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='probes', to='encoders.embeddingset')),
                ('started_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('tasks', models.ManyToManyField(related_name='+', to='studies.task')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Fit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repeat', models.PositiveSmallIntegerField()),
                ('percent', models.FloatField(blank=True, help_text='Of the training split. Blank for zero-shot.', null=True)),
                ('training_cases', models.PositiveIntegerField()),
                ('validation_cases', models.PositiveIntegerField()),
                ('c', models.FloatField(blank=True, null=True)),
                ('thresholds', models.JSONField(help_text='By label. One for which validation could not choose is absent.')),
                ('undefined', models.JSONField(help_text='The labels that it has no prediction for.')),
                ('field', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.field')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='fits', to='runs.run')),
                ('probe', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='fits', to='encoders.probe')),
            ],
        ),
        migrations.CreateModel(
            name='Splitting',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('rule', models.JSONField(help_text='A `Rule`.')),
                ('stated', models.PositiveIntegerField(help_text='How many cases had theirs in their metadata.')),
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='splitting', to='studies.study')),
            ],
        ),
        migrations.AddConstraint(
            model_name='embeddingset',
            constraint=models.UniqueConstraint(fields=('study', 'name', 'condition'), name='embedding_sets_differ'),
        ),
        migrations.AddConstraint(
            model_name='embedding',
            constraint=models.UniqueConstraint(fields=('embedding_set', 'case'), name='embedded_once'),
        ),
        migrations.AddConstraint(
            model_name='labeltext',
            constraint=models.UniqueConstraint(fields=('encoder', 'field', 'label'), name='described_once'),
        ),
        migrations.AddConstraint(
            model_name='fit',
            constraint=models.UniqueConstraint(fields=('run', 'field', 'repeat'), name='fitted_once'),
        ),
    ]
