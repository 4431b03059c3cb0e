"""The study that the faults befall. `populate` runs inside the installation."""

from annotations.cases.attachments import attach, store
from annotations.cases.changes import items_changed
from annotations.studies.models import Role
from evaluations.runs.catalogue import save_model
from evaluations.runs.models import Model
from tests import factories
from tests.system.faults.provider import AT_ONCE

TEMPLATE = """
name: Under way
tasks:
  - {slug: read, prompt: Read this ECG., fields: [{slug: rate, kind: number, unit: bpm}]}
  - {slug: report, prompt: Report this ECG., fields: [{slug: report, kind: text}]}
"""
ROLES = {"lead": Role.LEAD, "ann": Role.READER, "bob": Role.READER, "gil": Role.GRADER, "guy": Role.GRADER}


def set_up(site, studies, providers, with_ecgs=False):
    """`studies` gives the number of cases by slug, and `providers` each model's by its name."""
    call = f"populate({studies}, { {name: each.url for name, each in providers.items()} }, {with_ecgs})"
    site.run("manage", "shell", "-c", f"from tests.system.faults.study import populate; {call}")


def populate(studies, addresses, with_ecgs):
    for name, url in addresses.items():
        model = Model(name=name, provider="openai-compatible", model_id=name, base_url=url, concurrency=AT_ONCE)
        save_model(model, "", None)
    for slug, cases in studies.items():
        study = factories.study(slug, TEMPLATE)
        for name, role in ROLES.items():
            factories.member(study, name, role)
        for n in range(cases):
            _add_cases(study, n, with_ecgs)


def _add_cases(study, n, with_ecg):
    """One to be read, and one with a model's report to be graded."""
    read, report = study.tasks.order_by("slug")
    case = study.cases.create(key=f"r{n}", context=f"Case r{n}.")
    items_changed(study, [case.items.create(task=read)])
    if with_ecg:
        attach(case, [store(factories.recording(60 + n))])
    item = study.cases.create(key=f"g{n}").items.create(task=report)
    factories.reference(item, "Atrial fibrillation", report="AF.")
    factories.response(item, "earlier", f"Case g{n}.")
