import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('cases', '0003_random_order'),
        ('grading', '0001_initial'),
        ('reads', '0002_index_new_references'),
        ('runs', '0001_initial'),
        ('studies', '0003_site_entries_by_target'),
    ]

    operations = [
        migrations.CreateModel(
            name='GradingEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('needs', models.CharField(choices=[('reference', 'Reference'), ('grade', 'Grade'), ('senior', 'Senior'), ('nothing', 'Nothing'), ('left_out', 'Left Out')], max_length=16)),
                ('grades_due', models.PositiveSmallIntegerField()),
                ('n_grades', models.PositiveSmallIntegerField(help_text="People's standing grades.")),
                ('n_complete', models.PositiveSmallIntegerField(help_text='Those with a verdict on every present key point.')),
                ('random_order', models.BigIntegerField()),
                ('author', models.ForeignKey(db_constraint=False, db_index=False, help_text='The reader whose own report it is.', null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='studies.member')),
                ('case', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
                ('field', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='studies.field')),
                ('graded_by', models.ForeignKey(db_constraint=False, db_index=False, help_text='The grader of a complete grade. One at most, while due.', null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='studies.member')),
                ('item', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.item')),
                ('reference', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='reads.reference')),
                ('response', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='grading_entries', to='runs.response')),
                ('run', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='runs.run')),
                ('study', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='grading_entries', to='studies.study')),
            ],
            options={
                'indexes': [models.Index(fields=['study', 'needs', 'random_order', 'item', 'graded_by'], name='grading_queue'), models.Index(fields=['item'], name='grading_entries_by_item')],
                'constraints': [models.UniqueConstraint(fields=('response', 'field'), name='one_entry_per_text')],
            },
        ),
    ]
