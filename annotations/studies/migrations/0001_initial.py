import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Study',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(max_length=60, unique=True)),
                ('name', models.CharField(max_length=200)),
                ('simulated', models.BooleanField(default=False)),
                ('instructions', models.TextField(blank=True)),
                ('instructions_version', models.PositiveIntegerField(default=1)),
                ('workflow', models.CharField(default='independent', max_length=16)),
                ('qtc_formula', models.CharField(default='bazett', max_length=16)),
                ('multi_read_share', models.FloatField(default=1, help_text='The share of cases that get `reads_per_case` reads. The others get one.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1)])),
                ('reads_per_case', models.PositiveSmallIntegerField(default=2, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(20)])),
                ('shown_metadata', models.JSONField(blank=True, default=list)),
                ('recall_weight', models.FloatField(default=0.5, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1)])),
                ('marks_first', models.BooleanField(default=False, help_text="Graders give the rubric's marks before the key points show.")),
                ('ask_preference', models.BooleanField(default=False)),
                ('double_grade_share', models.FloatField(default=0, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1)])),
                ('grade_threshold', models.FloatField(default=25, help_text='Graders who differ by more, out of 100, go to a senior.')),
                ('min_support', models.PositiveIntegerField(default=10, validators=[django.core.validators.MinValueValidator(1)])),
                ('temperature', models.FloatField(blank=True, default=0, null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'constraints': [models.CheckConstraint(condition=models.Q(('reads_per_case__gte', 1)), name='study_has_a_reader'), models.CheckConstraint(condition=models.Q(('recall_weight__range', (0, 1))), name='recall_weight_is_a_share')],
            },
        ),
        migrations.CreateModel(
            name='Member',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='Unique in the study, because tables name people by it.', max_length=160)),
                ('is_lead', models.BooleanField(default=False)),
                ('is_reader', models.BooleanField(default=False)),
                ('is_senior', models.BooleanField(default=False)),
                ('is_grader', models.BooleanField(default=False)),
                ('joined_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('removed_at', models.DateTimeField(blank=True, null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='members', to='studies.study')),
            ],
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('roles', models.JSONField()),
                ('note', models.CharField(blank=True, max_length=150)),
                ('expires_at', models.DateTimeField()),
                ('accepted_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.member')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='invitations', to='studies.study')),
            ],
        ),
        migrations.CreateModel(
            name='FormerInstructions',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField()),
                ('text', models.TextField(blank=True)),
                ('replaced_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='former_instructions', to='studies.study')),
            ],
            options={
                'ordering': ['-version'],
            },
        ),
        migrations.CreateModel(
            name='AuditEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('action', models.CharField(max_length=60)),
                ('target', models.CharField(max_length=80)),
                ('details', models.JSONField(default=dict)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('actor', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='audit_entries', to='studies.study')),
            ],
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(max_length=60)),
                ('name', models.CharField(max_length=200)),
                ('dimension', models.CharField(blank=True, max_length=200)),
                ('prompt', models.TextField()),
                ('primary_metric', models.CharField(max_length=40)),
                ('rubric_definition', models.JSONField()),
                ('benchmark', models.CharField(blank=True, help_text='The public labels that it takes on import.', max_length=60)),
                ('frozen_at', models.DateTimeField(blank=True, help_text='When its first answer was stored.', null=True)),
                ('options_changed_at', models.DateTimeField(blank=True, help_text='Earlier runs had other options.', null=True)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='tasks', to='studies.study')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Field',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(max_length=60)),
                ('name', models.CharField(max_length=200)),
                ('kind', models.CharField(choices=[('choice', 'choice'), ('labels', 'labels'), ('number', 'number'), ('text', 'text')], max_length=16)),
                ('option_definitions', models.JSONField(default=list, help_text='Empty when each item brings its own options.')),
                ('lettered', models.BooleanField(default=False)),
                ('required', models.BooleanField(default=True)),
                ('unit', models.CharField(blank=True, max_length=20)),
                ('tolerance', models.FloatField(default=0)),
                ('minimum', models.FloatField(blank=True, null=True)),
                ('maximum', models.FloatField(blank=True, null=True)),
                ('measure', models.CharField(blank=True, help_text='What the calipers put here, if anything.', max_length=8)),
                ('normal', models.TextField(blank=True, help_text='The option, label or text that “Normal ECG” fills in.')),
                ('retirements', models.JSONField(default=dict, help_text='By value, when an option was retired, in ISO 8601.')),
                ('position', models.PositiveSmallIntegerField(default=0)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='fields', to='studies.task')),
            ],
            options={
                'ordering': ['position', 'pk'],
            },
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(fields=('study', 'user'), name='one_membership_per_study'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='member_names_differ'),
        ),
        migrations.AddConstraint(
            model_name='formerinstructions',
            constraint=models.UniqueConstraint(fields=('study', 'version'), name='instructions_versions_differ'),
        ),
        migrations.AddConstraint(
            model_name='task',
            constraint=models.UniqueConstraint(fields=('study', 'slug'), name='task_slugs_differ'),
        ),
        migrations.AddConstraint(
            model_name='field',
            constraint=models.UniqueConstraint(fields=('task', 'slug'), name='field_slugs_differ'),
        ),
    ]
