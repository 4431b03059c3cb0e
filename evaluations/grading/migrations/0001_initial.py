import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('cases', '0001_initial'),
        ('reads', '0001_initial'),
        ('runs', '0001_initial'),
        ('studies', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Quota',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='quota', serialize=False, to='runs.run')),
                ('repeats', models.PositiveSmallIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Challenge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reason', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('answer', models.TextField(blank=True, help_text='Why the reference stands.')),
                ('key_point', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reads.keypoint')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='challenges', to='studies.member')),
                ('reference', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='challenges', to='reads.reference')),
                ('upheld_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.member')),
            ],
        ),
        migrations.CreateModel(
            name='Hearing',
            fields=[
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='hearing', serialize=False, to='runs.call')),
                ('findings', models.JSONField(blank=True, help_text='What a trial found, since it gives no grade.', null=True)),
                ('field', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.field')),
                ('response', models.ForeignKey(help_text='It stands for all the item’s responses with its text.', on_delete=django.db.models.deletion.PROTECT, related_name='+', to='runs.response')),
            ],
        ),
        migrations.CreateModel(
            name='ReaderRun',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='reader_run', serialize=False, to='runs.run')),
                ('favoured', models.BooleanField(help_text='The author helped write the references of these items.')),
                ('author', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='reader_runs', to='studies.member')),
            ],
        ),
        migrations.CreateModel(
            name='Rejection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reply', models.TextField(blank=True)),
                ('fault', models.TextField()),
                ('cost', models.FloatField(blank=True, null=True)),
                ('hearing', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rejections', to='grading.hearing')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Sheet',
            fields=[
                ('lease_until', models.DateTimeField(blank=True, null=True)),
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('state', models.CharField(choices=[('open', 'Open'), ('submitted', 'Submitted'), ('skipped', 'Skipped'), ('released', 'Released'), ('flagged', 'Flagged'), ('revised', 'Revised')], default='open', max_length=16)),
                ('typed', models.JSONField(default=dict)),
                ('revision', models.PositiveIntegerField(default=0)),
                ('writer', models.CharField(blank=True, help_text='Which browser page made the last revision.', max_length=32)),
                ('active_seconds', models.PositiveIntegerField(default=0, help_text='Time at work, neither idle nor hidden.')),
                ('opened_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('closed_at', models.DateTimeField(blank=True, null=True)),
                ('settling', models.BooleanField(default=False, help_text="A senior's sheet, on responses whose graders differ.")),
                ('columns', models.JSONField(help_text='For each column in the order shown, the ids of the responses with its text.')),
                ('first_marks', models.JSONField(default=dict, help_text='By response id, the marks fixed before the key points were shown.')),
                ('field', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.field')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='sheets', to='cases.item')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='sheets', to='studies.member')),
                ('reference', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='sheets', to='reads.reference')),
            ],
        ),
        migrations.CreateModel(
            name='Grade',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('source', models.CharField(choices=[('human', 'Human'), ('judge', 'Judge'), ('adjudicated', 'Adjudicated')], default='human', max_length=16)),
                ('marks', models.JSONField(default=dict, help_text="By the slug of the rubric's criterion. An import may lack them.")),
                ('harm', models.BooleanField(blank=True, help_text='Null when an import did not say.', null=True)),
                ('severity', models.CharField(blank=True, choices=[('mild', 'Mild'), ('moderate', 'Moderate'), ('severe', 'Severe')], help_text='Of the harm.', max_length=16)),
                ('tags', models.JSONField(default=list, help_text="Among the rubric's error tags.")),
                ('rank', models.PositiveSmallIntegerField(blank=True, help_text="The grader's preference among the responses of one sheet: 1 is best, and equal ranks are ties.", null=True)),
                ('comment', models.TextField(blank=True)),
                ('blind', models.BooleanField(default=True)),
                ('spread', models.FloatField(blank=True, help_text='How far the response’s graders differ, out of 100. Null with one grader.', null=True)),
                ('superseded', models.BooleanField(default=False)),
                ('submitted_at', models.DateTimeField(auto_now_add=True)),
                ('field', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.field')),
                ('grader', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='grades', to='studies.member')),
                ('judge_run', models.ForeignKey(blank=True, help_text='In place of a grader.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='judged', to='runs.run')),
                ('response', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='grades', to='runs.response')),
                ('sheet', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='grades', to='grading.sheet')),
            ],
        ),
        migrations.CreateModel(
            name='Verdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.CharField(choices=[('covered', 'Covered'), ('missed', 'Missed'), ('contradicted', 'Contradicted')], max_length=16)),
                ('quote', models.TextField(blank=True, help_text="The response's words that support it.")),
                ('grade', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='verdicts', to='grading.grade')),
                ('key_point', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='verdicts', to='reads.keypoint')),
            ],
        ),
        migrations.CreateModel(
            name='Judge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=150)),
                ('prompt_version', models.PositiveSmallIntegerField(blank=True, null=True)),
                ('temperature', models.FloatField(blank=True, null=True)),
                ('chosen_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('member', models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.member')),
                ('model', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='runs.model')),
                ('runs', models.ManyToManyField(help_text='Each asks what the earlier ones left.', related_name='judges', to='runs.run')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='judges', to='studies.study')),
            ],
            options={
                'constraints': [models.CheckConstraint(condition=models.Q(('model__isnull', True), ('member__isnull', True), _connector='XOR'), name='judge_is_a_model_or_imported'), models.UniqueConstraint(fields=('study', 'name'), name='judges_differ_in_name')],
            },
        ),
        migrations.AddConstraint(
            model_name='sheet',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'open')), fields=('member', 'settling'), name='one_open_sheet_each'),
        ),
        migrations.AddConstraint(
            model_name='grade',
            constraint=models.UniqueConstraint(condition=models.Q(('superseded', False)), fields=('response', 'field', 'grader', 'source'), name='one_standing_grade_per_grader'),
        ),
        migrations.AddConstraint(
            model_name='grade',
            constraint=models.UniqueConstraint(condition=models.Q(('superseded', False)), fields=('response', 'field', 'judge_run'), name='one_standing_grade_per_judge'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.UniqueConstraint(fields=('grade', 'key_point'), name='one_verdict_per_key_point'),
        ),
    ]
