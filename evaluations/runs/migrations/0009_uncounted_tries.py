from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('runs', '0008_repeated_runs'),
    ]

    operations = [
        migrations.AddField(
            model_name='call',
            name='uncounted_tries',
            field=models.PositiveSmallIntegerField(db_default=0, default=0, help_text='Those that may have been charged for, but brought no count of tokens.'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('uncounted_tries__gt', 0)), fields=['run', 'uncounted_tries'], name='calls_uncounted'),
        ),
    ]
