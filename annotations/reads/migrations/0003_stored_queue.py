import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('cases', '0003_random_order'),
        ('reads', '0002_index_new_references'),
        ('studies', '0003_site_entries_by_target'),
    ]

    operations = [
        migrations.AlterField(
            model_name='assignment',
            name='bookmark',
            field=models.BigIntegerField(blank=True, help_text='How far the reader has come in the random order.', null=True),
        ),
        migrations.CreateModel(
            name='ReadingEntry',
            fields=[
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='reading_entry', serialize=False, to='cases.item')),
                ('needs', models.CharField(choices=[('first_read', 'First Read'), ('another_read', 'Another Read'), ('senior', 'Senior'), ('nothing', 'Nothing')], max_length=16)),
                ('reads_due', models.PositiveSmallIntegerField()),
                ('reads_lacking', models.SmallIntegerField()),
                ('random_order', models.BigIntegerField()),
                ('case', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='cases.case')),
                ('read_by', models.ForeignKey(db_constraint=False, db_index=False, help_text='One of its readers.', null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='studies.member')),
                ('study', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='reading_entries', to='studies.study')),
                ('task', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='studies.task')),
            ],
        ),
        migrations.DeleteModel(
            name='Vacancy',
        ),
        migrations.AddIndex(
            model_name='readingentry',
            index=models.Index(fields=['study', 'needs', 'random_order', 'read_by'], name='reading_queue'),
        ),
    ]
