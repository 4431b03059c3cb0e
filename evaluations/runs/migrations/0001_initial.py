import django.db.models.deletion
import django.utils.timezone
import evaluations.runs.models.conditions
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
            name='Call',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_until', models.DateTimeField(blank=True, null=True)),
                ('lease_token', models.UUIDField(blank=True, null=True)),
                ('turn', models.PositiveSmallIntegerField(default=0)),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('done', 'Done'), ('failed', 'Failed'), ('withheld', 'Withheld')], default='queued', max_length=16)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('not_before', models.DateTimeField(default=django.utils.timezone.now)),
                ('error', models.TextField(blank=True)),
                ('prompt', models.TextField(blank=True)),
                ('reply', models.TextField(blank=True)),
                ('reasoning', models.TextField(blank=True)),
                ('finish', models.CharField(blank=True, max_length=16)),
                ('model_version', models.TextField(blank=True)),
                ('settings_sent', models.JSONField(default=dict)),
                ('input_tokens', models.PositiveIntegerField(default=0)),
                ('output_tokens', models.PositiveIntegerField(default=0)),
                ('cost', models.FloatField(blank=True, help_text='At the model’s prices of the time, if it had any.', null=True)),
                ('seconds', models.FloatField(blank=True, null=True)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Model',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('kind', models.CharField(choices=[('language', 'Language model'), ('baseline', 'Built-in baseline'), ('imported', 'Imported answers'), ('manual', 'Chat website'), ('encoder', 'ECG encoder'), ('reader', 'A reader’s own reports')], default='language', max_length=16)),
                ('provider', models.CharField(blank=True, max_length=20)),
                ('model_id', models.CharField(blank=True, max_length=300)),
                ('base_url', models.CharField(blank=True, max_length=500)),
                ('key_env', models.CharField(blank=True, help_text='The environment variable that holds the key.', max_length=100)),
                ('sealed_key', models.TextField(blank=True, help_text="The key, encrypted under the site's secret key.")),
                ('max_tokens', models.PositiveIntegerField(blank=True, null=True)),
                ('concurrency', models.PositiveSmallIntegerField(default=4)),
                ('requests_per_minute', models.PositiveIntegerField(blank=True, null=True)),
                ('input_price', models.FloatField(blank=True, help_text='Of a million tokens.', null=True)),
                ('output_price', models.FloatField(blank=True, help_text='Of a million tokens.', null=True)),
                ('max_image_side', models.PositiveIntegerField(blank=True, help_text='In pixels. Blank follows the provider.', null=True)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='OwnCondition',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=60)),
                ('definition', models.JSONField(help_text='A `Condition`.')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Paste',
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
                ('text', models.TextField(blank=True)),
                ('finish', models.CharField(blank=True, max_length=16)),
                ('version', models.CharField(blank=True, help_text='As the website names the model.', max_length=200)),
                ('asked_on', models.DateField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Rendering',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('recipe', models.CharField(help_text='A hash of the look and the limit.', max_length=64)),
                ('sha256', models.CharField(db_index=True, max_length=64)),
                ('media_type', models.CharField(max_length=60)),
                ('width', models.PositiveIntegerField()),
                ('height', models.PositiveIntegerField()),
                ('measured_rate', models.PositiveSmallIntegerField(blank=True, help_text='Only under a header.', null=True)),
                ('printed_rate', models.PositiveSmallIntegerField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Resolution',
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
                ('blind', models.BooleanField(default=True, help_text='Whether they had yet to see which model said what.')),
            ],
        ),
        migrations.CreateModel(
            name='Response',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repeat', models.PositiveSmallIntegerField(default=1)),
                ('status', models.CharField(choices=[('answered', 'Answered'), ('unparsed', 'Unparsed'), ('refused', 'Refused'), ('empty', 'Empty'), ('cut_off', 'Cut off'), ('failed', 'Failed'), ('pending', 'Pending'), ('withheld', 'Withheld')], default='pending', max_length=16)),
                ('text', models.TextField(blank=True, help_text='The raw reply. For a dialogue, see `join_turns`.')),
                ('values', models.JSONField(default=dict, help_text='By field slug, what was read from the text.')),
                ('probabilities', models.JSONField(default=dict, help_text='By field slug and option.')),
                ('missing', models.JSONField(default=list, help_text='The fields that an imported table left blank.')),
                ('parser_version', models.PositiveSmallIntegerField(blank=True, null=True)),
                ('images', models.JSONField(default=list, help_text='The hashes, in the file store, of the images sent.')),
                ('updated_at', models.DateTimeField(auto_now=True, db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.CharField(choices=[('answering', 'Answering'), ('judging', 'Judging')], default='answering', max_length=16)),
                ('selection', models.JSONField(default=dict, help_text='A `Selection`. Empty for all cases.')),
                ('spending_cap', models.FloatField(blank=True, null=True)),
                ('condition', models.CharField(default='clean', max_length=100)),
                ('repeats', models.PositiveSmallIntegerField(default=1)),
                ('settings', models.JSONField(default=dict, help_text='A `Setup`, frozen at the start. Empty when imported.')),
                ('imported', models.BooleanField(default=False)),
                ('trial', models.BooleanField(default=False)),
                ('state', models.CharField(choices=[('running', 'Running'), ('paused', 'Paused'), ('finished', 'Finished'), ('cancelled', 'Cancelled')], default='running', max_length=16)),
                ('pause_reason', models.TextField(blank=True)),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='RunTask',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('prompt', models.TextField(blank=True)),
                ('commonest', models.JSONField(default=dict, help_text='What the majority baseline answers, fixed at the start.')),
                ('chosen_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'ordering': ['task_id'],
            },
        ),
        migrations.CreateModel(
            name='Allowance',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('screened', models.BooleanField(default=True, help_text='Cases with likely identifiers in their text are withheld.')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='allowances', to='studies.study')),
            ],
        ),
        migrations.CreateModel(
            name='Correction',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.JSONField(blank=True, help_text='Null where there is no answer in the reply.', null=True)),
                ('undone_at', models.DateTimeField(blank=True, null=True)),
                ('field', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='studies.field')),
            ],
        ),
        migrations.CreateModel(
            name='Pace',
            fields=[
                ('model', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='runs.model')),
                ('next_call_at', models.DateTimeField(default=django.utils.timezone.now, help_text='At an even pace of its requests a minute.')),
                ('held_until', models.DateTimeField(blank=True, help_text='The end of a wait that the provider asked for.', null=True)),
            ],
        ),
        migrations.AddConstraint(
            model_name='model',
            constraint=models.CheckConstraint(condition=models.Q(('concurrency__gte', 1)), name='model_takes_a_call'),
        ),
        migrations.AddField(
            model_name='call',
            name='model',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='calls', to='runs.model'),
        ),
        migrations.AddField(
            model_name='allowance',
            name='model',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='allowances', to='runs.model'),
        ),
        migrations.AddField(
            model_name='owncondition',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='own_conditions', to='studies.study'),
        ),
        migrations.AddField(
            model_name='paste',
            name='call',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pastes', to='runs.call'),
        ),
        migrations.AddField(
            model_name='paste',
            name='member',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='pastes', to='studies.member'),
        ),
        migrations.AddField(
            model_name='paste',
            name='replaces',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='runs.paste'),
        ),
        migrations.AddField(
            model_name='rendering',
            name='attachment',
            field=models.ForeignKey(on_delete=evaluations.runs.models.conditions.cascade_to_files, related_name='renderings', to='cases.attachment'),
        ),
        migrations.AddField(
            model_name='resolution',
            name='member',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='resolutions', to='studies.member'),
        ),
        migrations.AddField(
            model_name='correction',
            name='resolution',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='corrections', to='runs.resolution'),
        ),
        migrations.AddField(
            model_name='response',
            name='item',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='responses', to='cases.item'),
        ),
        migrations.AddField(
            model_name='resolution',
            name='response',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='resolutions', to='runs.response'),
        ),
        migrations.AddField(
            model_name='correction',
            name='response',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='corrections', to='runs.response'),
        ),
        migrations.AddField(
            model_name='call',
            name='response',
            field=models.ForeignKey(blank=True, help_text='None for a judge’s call.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='calls', to='runs.response'),
        ),
        migrations.AddField(
            model_name='run',
            name='model',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='runs.model'),
        ),
        migrations.AddField(
            model_name='run',
            name='started_by',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='run',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='studies.study'),
        ),
        migrations.AddField(
            model_name='response',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='responses', to='runs.run'),
        ),
        migrations.AddField(
            model_name='call',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='calls', to='runs.run'),
        ),
        migrations.AddField(
            model_name='runtask',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='run_tasks', to='runs.run'),
        ),
        migrations.AddField(
            model_name='runtask',
            name='task',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='run_tasks', to='studies.task'),
        ),
        migrations.AddConstraint(
            model_name='allowance',
            constraint=models.UniqueConstraint(fields=('study', 'model'), name='allowed_once'),
        ),
        migrations.AddConstraint(
            model_name='owncondition',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='condition_names_differ'),
        ),
        migrations.AddConstraint(
            model_name='paste',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'submitted')), fields=('call',), name='one_standing_paste_per_call'),
        ),
        migrations.AddConstraint(
            model_name='rendering',
            constraint=models.UniqueConstraint(fields=('attachment', 'recipe'), name='rendered_once'),
        ),
        migrations.AddConstraint(
            model_name='resolution',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'open')), fields=('member',), name='one_open_resolution_each'),
        ),
        migrations.AddConstraint(
            model_name='correction',
            constraint=models.UniqueConstraint(condition=models.Q(('undone_at', None)), fields=('response', 'field'), name='one_standing_correction_per_field'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('imported', True)), fields=('study', 'model', 'condition'), name='one_imported_run'),
        ),
        migrations.AddIndex(
            model_name='response',
            index=models.Index(fields=['item', 'updated_at', 'status'], name='runs_respon_item_id_8cf9a2_idx'),
        ),
        migrations.AddConstraint(
            model_name='response',
            constraint=models.UniqueConstraint(fields=('run', 'item', 'repeat'), name='one_response_per_repeat'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['model', 'state', 'id'], name='calls_in_queue_order'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['model', 'lease_until'], name='calls_in_flight'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['run', 'state', 'id'], name='calls_left_in_run'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['run', 'finished_at', 'cost', 'input_tokens', 'output_tokens'], name='calls_usage'),
        ),
        migrations.AddConstraint(
            model_name='call',
            constraint=models.UniqueConstraint(fields=('response', 'turn'), name='one_call_per_turn'),
        ),
        migrations.AddConstraint(
            model_name='runtask',
            constraint=models.UniqueConstraint(fields=('run', 'task'), name='task_once_per_run'),
        ),
    ]
