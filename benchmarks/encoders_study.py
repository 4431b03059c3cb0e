"""Fills a scratch home with simulated embeddings of the size of PTB-XL: python -m benchmarks.encoders_study"""

import numpy as np
from numpy.typing import NDArray

from ecgreview.installation import prepare

CASES, FEATURES, LABELS = 21_000, 768, 23
_INFORMATIVE = 60


def simulate() -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Variance falls as a power of the component's rank, as in real embeddings. Prevalence is from 40% to 0.1%."""
    random = np.random.default_rng(0)
    causes = random.standard_normal((CASES, FEATURES), np.float32)
    spread = np.arange(1, FEATURES + 1, dtype=np.float32) ** -0.75
    features = (causes * spread) @ random.standard_normal((FEATURES, FEATURES), np.float32)
    risks = causes[:, :_INFORMATIVE] @ random.standard_normal((_INFORMATIVE, LABELS)) / 3
    risks += random.logistic(size=risks.shape)
    cuts = [np.quantile(risk, 1 - share) for risk, share in zip(risks.T, np.geomspace(0.4, 0.001, LABELS), strict=True)]
    return features, risks > np.array(cuts)


def fill() -> None:
    from django.db import transaction

    from annotations.cases.models import Case, Item
    from annotations.reads.models import Reference
    from annotations.studies.design import create_study
    from annotations.studies.templates import load_template
    from evaluations.encoders.embeddings.stored import store
    from evaluations.encoders.splits import Rule, split_cases

    study = create_study("bench", load_template("ecg-encoders"), None)
    task = study.tasks.get(slug="ptbxl-sub")
    (field,), (features, labels) = task.field_list, simulate()
    truths = ([option.value for option, has in zip(field.options, row, strict=True) if has] for row in labels)
    with transaction.atomic():
        cases = Case.objects.bulk_create(Case(study=study, key=str(n)) for n in range(CASES))
        items = Item.objects.bulk_create(Item(case=case, task=task) for case in cases)
        Reference.objects.bulk_create(
            Reference(item=item, version=1, source=Reference.Source.IMPORTED, values={field.slug: truth})
            for item, truth in zip(items, truths, strict=True)
        )
        embeddings = study.embedding_sets.create(name="simulated", source="file", state="done")
        store(embeddings, [case.pk for case in cases], features)
    split_cases(study, Rule(validation_percent=10, test_percent=10), None)


if __name__ == "__main__":
    prepare()
    fill()
