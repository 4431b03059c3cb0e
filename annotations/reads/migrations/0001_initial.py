import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('cases', '0001_initial'),
        ('studies', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Assignment',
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
                ('measurements', models.JSONField(default=list, help_text='The calipers left on the paper, as the viewer gives them.')),
                ('instructions_version', models.PositiveIntegerField(default=1, help_text='The version last shown on this screen.')),
                ('reopened', models.BooleanField(default=False, help_text="It revises the reader's earlier reads of the case.")),
                ('returned', models.TextField(blank=True, help_text='What the senior said in sending the read back.')),
                ('bookmark', models.BigIntegerField(blank=True, help_text="The lot that the reader's order has reached.", null=True)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='assignments', to='cases.case')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='assignments', to='studies.member')),
            ],
        ),
        migrations.CreateModel(
            name='Flag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('unreadable', 'Unreadable'), ('identifiers', 'Shows identifiers')], max_length=16)),
                ('comment', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('resolved_at', models.DateTimeField(blank=True, null=True)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='flags', to='cases.case')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='flags', to='studies.member')),
            ],
        ),
        migrations.CreateModel(
            name='KeyPoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.TextField()),
                ('weight', models.FloatField(default=1)),
                ('critical', models.BooleanField(default=False)),
                ('negative', models.BooleanField(default=False)),
                ('field', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.field')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='key_points', to='cases.item')),
            ],
        ),
        migrations.CreateModel(
            name='Manuscript',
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
                ('returned', models.TextField(blank=True, help_text='What the senior who last returned it asked for.')),
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='manuscript', to='cases.item')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='manuscripts', to='studies.member')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Read',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slot', models.PositiveSmallIntegerField(blank=True, null=True)),
                ('state', models.CharField(choices=[('draft', 'Draft'), ('submitted', 'Submitted'), ('surplus', 'Surplus'), ('returned', 'Returned'), ('withdrawn', 'Withdrawn')], default='draft', max_length=16)),
                ('values', models.JSONField(default=dict)),
                ('points', models.JSONField(default=list)),
                ('certainty', models.JSONField(default=dict)),
                ('unknown', models.JSONField(default=dict, help_text='By field slug, labels added after the reader saw the form.')),
                ('blind', models.BooleanField(default=True)),
                ('comment', models.TextField(blank=True, help_text='From the reader to the senior, about the whole case.')),
                ('instructions_version', models.PositiveIntegerField(blank=True, null=True)),
                ('active_seconds', models.PositiveIntegerField(blank=True, help_text='Spent on the whole case.', null=True)),
                ('submitted_at', models.DateTimeField(blank=True, null=True)),
                ('withdrawal', models.TextField(blank=True, help_text='Why it was withdrawn.')),
                ('assignment', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='reads', to='reads.assignment')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='reads', to='cases.item')),
                ('reader', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='reads', to='studies.member')),
            ],
        ),
        migrations.CreateModel(
            name='Reference',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField()),
                ('is_current', models.BooleanField(default=True)),
                ('source', models.CharField(choices=[('consensus', 'Consensus'), ('adjudicated', 'Adjudicated'), ('reviewed', 'Reviewed'), ('single', 'Single'), ('imported', 'Imported'), ('amended', 'Amended')], max_length=16)),
                ('values', models.JSONField(help_text='By field slug. A field that is absent has no reference.')),
                ('unknown', models.JSONField(default=dict, help_text='By field slug, the labels that are neither true nor false.')),
                ('certainty', models.JSONField(default=dict)),
                ('reason', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.member')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='references', to='cases.item')),
            ],
        ),
        migrations.CreateModel(
            name='ListedPoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField()),
                ('key_point', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='listings', to='reads.keypoint')),
                ('reference', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='listings', to='reads.reference')),
            ],
            options={
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='Share',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('case', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='shares', to='cases.case')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='shares', to='studies.member')),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='shares', to='studies.task')),
            ],
        ),
        migrations.CreateModel(
            name='Vacancy',
            fields=[
                ('case', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='vacancy', serialize=False, to='cases.case')),
                ('lot', models.BigIntegerField()),
                ('last_reader', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='studies.member')),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='vacancies', to='studies.study')),
            ],
        ),
        migrations.CreateModel(
            name='Adjudication',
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
                ('basis', models.CharField(blank=True, help_text='A hash of the reads and wording that it shows.', max_length=64)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='adjudications', to='cases.case')),
                ('items', models.ManyToManyField(related_name='+', to='cases.item')),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='adjudications', to='studies.member')),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('state', 'open')), fields=('member',), name='one_open_adjudication_each')],
            },
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(fields=['member', 'state'], name='reads_assig_member__0cb626_idx'),
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(fields=['member', 'opened_at'], name='reads_assig_member__a21a7c_idx'),
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(fields=['member', 'case', 'opened_at'], name='reads_assig_member__c17672_idx'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'open')), fields=('member',), name='one_open_assignment_each'),
        ),
        migrations.AddConstraint(
            model_name='keypoint',
            constraint=models.CheckConstraint(condition=models.Q(('weight__gt', 0)), name='key_point_weighs_something'),
        ),
        migrations.AddIndex(
            model_name='read',
            index=models.Index(fields=['item', 'reader'], name='reads_read_item_id_05f54d_idx'),
        ),
        migrations.AddIndex(
            model_name='read',
            index=models.Index(condition=models.Q(('state', 'returned')), fields=['reader'], name='returned_reads'),
        ),
        migrations.AddConstraint(
            model_name='read',
            constraint=models.UniqueConstraint(fields=('item', 'slot'), name='one_read_per_slot'),
        ),
        migrations.AddConstraint(
            model_name='read',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'withdrawn'), _negated=True), fields=('item', 'reader'), name='one_read_per_reader'),
        ),
        migrations.AddConstraint(
            model_name='reference',
            constraint=models.UniqueConstraint(fields=('item', 'version'), name='reference_versions_differ'),
        ),
        migrations.AddConstraint(
            model_name='reference',
            constraint=models.UniqueConstraint(condition=models.Q(('is_current', True)), fields=('item',), name='one_current_reference'),
        ),
        migrations.AddConstraint(
            model_name='listedpoint',
            constraint=models.UniqueConstraint(fields=('reference', 'key_point'), name='key_point_listed_once'),
        ),
        migrations.AddIndex(
            model_name='share',
            index=models.Index(fields=['member', 'task'], name='reads_share_member__85eac3_idx'),
        ),
        migrations.AddIndex(
            model_name='share',
            index=models.Index(fields=['member', 'case'], name='reads_share_member__031525_idx'),
        ),
        migrations.AddIndex(
            model_name='vacancy',
            index=models.Index(fields=['study', 'lot', 'last_reader'], name='reads_vacan_study_i_daa591_idx'),
        ),
    ]
