import annotations.cases.models
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('studies', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Attachment',
            fields=[
                ('sha256', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('kind', models.CharField(choices=[('signal', 'Signal'), ('picture', 'Picture')], max_length=16)),
                ('media_type', models.CharField(max_length=60)),
                ('width', models.PositiveIntegerField(default=0, help_text='Of a picture, in pixels.')),
                ('height', models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='CaseAttachment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField()),
                ('original_sha256', models.CharField(blank=True, help_text='The hash it arrived with, once masked.', max_length=64)),
                ('attachment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='case_links', to='cases.attachment')),
            ],
            options={
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='Case',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='`case_id` in tables. It may give the answer away: leads only.', max_length=200)),
                ('patient', models.CharField(blank=True, help_text='A pseudonym. Blank counts as a patient apart.', max_length=40)),
                ('context', models.TextField(blank=True)),
                ('metadata', models.JSONField(default=dict)),
                ('exclusion', models.TextField(blank=True, help_text='Why the case is left out of queues, runs and scores.')),
                ('split', models.CharField(blank=True, choices=[('train', 'Training'), ('validation', 'Validation'), ('test', 'Test')], help_text='Blank until the cases are split.', max_length=16)),
                ('lot', models.BigIntegerField(default=annotations.cases.models.draw_lot)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('edited_at', models.DateTimeField(blank=True, help_text='When the lead last changed its text, which no import then overwrites.', null=True)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='cases', to='studies.study')),
            ],
        ),
        migrations.CreateModel(
            name='Discard',
            fields=[
                ('sha256', models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name='Calibration',
            fields=[
                ('link', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='calibration', serialize=False, to='cases.caseattachment')),
                ('pixels_per_mm', models.FloatField()),
                ('speed', models.FloatField(help_text='Of the paper, in mm/s.')),
                ('gain', models.FloatField(help_text='In mm/mV.')),
            ],
        ),
        migrations.AddField(
            model_name='caseattachment',
            name='case',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attachment_links', to='cases.case'),
        ),
        migrations.CreateModel(
            name='Exposure',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('answers', 'reads, the reference or responses'), ('models', 'which model gave which response')], max_length=16)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='exposures', to='cases.case')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='exposures', to='studies.member')),
            ],
        ),
        migrations.CreateModel(
            name='FormerKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64)),
                ('case', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='former_keys', to='cases.case')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='former_keys', to='studies.study')),
            ],
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(blank=True, help_text="`item_id` in tables. Blank for a task's only item.", max_length=200)),
                ('question', models.TextField(blank=True, help_text="Asked in place of the task's prompt.")),
                ('verbatim', models.BooleanField(default=False, help_text="A benchmark's question: nothing is added to it.")),
                ('context', models.TextField(blank=True, help_text="Follows the case's context.")),
                ('options', models.JSONField(default=list, help_text="In place of those of the task's first field with options.")),
                ('turns', models.JSONField(default=list, help_text='Follow-up questions, each asked after the reply to the last.')),
                ('accepted', models.BooleanField(default=True, help_text='False while a senior has yet to accept an authored item.')),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='items', to='cases.case')),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='items', to='studies.task')),
            ],
        ),
        migrations.AddConstraint(
            model_name='caseattachment',
            constraint=models.UniqueConstraint(fields=('case', 'position'), name='attachment_positions_differ'),
        ),
        migrations.AddIndex(
            model_name='case',
            index=models.Index(fields=['study', 'lot'], name='cases_case_study_i_2550d6_idx'),
        ),
        migrations.AddConstraint(
            model_name='case',
            constraint=models.UniqueConstraint(fields=('study', 'key'), name='case_keys_differ'),
        ),
        migrations.AddConstraint(
            model_name='exposure',
            constraint=models.UniqueConstraint(fields=('member', 'case', 'kind'), name='first_exposure_only'),
        ),
        migrations.AddConstraint(
            model_name='formerkey',
            constraint=models.UniqueConstraint(fields=('study', 'digest'), name='former_keys_differ'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.UniqueConstraint(fields=('case', 'task', 'key'), name='item_keys_differ'),
        ),
    ]
