import annotations.cases.models
from django.db import migrations, models


class Migration(migrations.Migration):
    """Only the field's name changes, not its column. The index of cases left out is no longer used."""

    dependencies = [("cases", "0002_index_cases_left_out")]

    operations = [
        migrations.RemoveIndex("case", "cases_left_out"),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("case", "cases_case_study_i_2550d6_idx"),
                migrations.RenameField("case", "lot", "random_order"),
                migrations.AlterField(
                    "case",
                    "random_order",
                    models.BigIntegerField(db_column="lot", default=annotations.cases.models.draw_lot),
                ),
                migrations.AddIndex(
                    "case", models.Index(fields=["study", "random_order"], name="cases_case_study_i_2550d6_idx")
                ),
            ]
        )
    ]
