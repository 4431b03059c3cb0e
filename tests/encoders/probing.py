"""A study of simulated embeddings whose labels follow some of their dimensions."""

from types import SimpleNamespace

import numpy as np

from annotations.cases.attachments import attach, store
from annotations.cases.models import Case, Item
from annotations.reads.models import Reference
from evaluations.encoders import jobs
from evaluations.encoders.embeddings import stored
from evaluations.encoders.embeddings.jobs import complete
from evaluations.encoders.models import LabelText
from evaluations.encoders.splits import Rule, split_cases
from evaluations.encoders.starting import Schedule, start_probe
from evaluations.results.exports.scores import areas
from tests import factories

LABELS = ["AF", "LBBB", "HF"]
TEMPLATE = """
name: Encoders
min_support: 3
tasks:
  - slug: read
    name: Findings
    prompt: Read this ECG.
    primary_metric: auroc
    fields:
      - {slug: findings, kind: labels, options: [AF, LBBB, HF]}
"""


def simulate(train=80, validation=30, test=40, noise=0.7, dimensions=6):
    random, count = np.random.RandomState(7), train + validation + test
    features = random.standard_normal((count, dimensions)).astype(np.float32)
    labels = features[:, :3] + noise * random.standard_normal((count, 3)) > [0, 0.4, 0.6]
    return features, labels, np.repeat(["train", "validation", "test"], [train, validation, test])


def scene(features, labels, splits, *, template=TEMPLATE, split=True, ecgs=False):
    """Case n has row n of each."""
    study = factories.study("probed", template)
    cases = Case.objects.bulk_create(
        Case(study=study, key=f"{n:03}", metadata={"split": str(name)}) for n, name in enumerate(splits)
    )
    task = study.tasks.first()
    items = Item.objects.bulk_create(Item(case=case, task=task) for case in cases)
    references = Reference.objects.bulk_create(
        Reference(item=item, version=1, source="imported", values={"findings": named(row)})
        for item, row in zip(items, labels, strict=True)
    )
    if ecgs:
        signals = [store(factories.recording(rate)) for rate in (60, 90)]
        for n, case in enumerate(cases):
            attach(case, [signals[n % 2]])
    if split:
        split_cases(study, Rule(), None)
    embeddings = study.embedding_sets.create(name="pretrained", source="file", state="done")
    stored.store(embeddings, [case.pk for case in cases], np.asarray(features, np.float32))
    return SimpleNamespace(study=study, task=task, cases=cases, references=references, embeddings=embeddings)


def named(row):
    return [name for name, has in zip(LABELS, row, strict=True) if has]


def describe(world, vectors):
    for label, vector in vectors.items():
        LabelText.objects.create(
            encoder=world.embeddings.name, field=world.task.field_list[0], label=label, vector=stored.to_bytes(vector)
        )


def finish(probes):
    for each in probes:
        complete(each.embeddings)
        jobs.work_on(each.pk)
        each.refresh_from_db()
    return probes


def probe(world, percents=(100,), draws=1):
    return finish(start_probe(world.embeddings, [], Schedule(percents, draws), None))[0]


def figures(study, condition="100%", model="pretrained"):
    """The rows of the exported table, by label and metric."""
    rows = areas(study)[1]
    return {
        (row["label"], row["metric"]): row for row in rows if (row["model"], row["condition"]) == (model, condition)
    }
