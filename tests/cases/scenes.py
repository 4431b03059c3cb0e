"""What the tests of cases set up and look into."""

import io

from django.apps import apps
from django.conf import settings
from django.urls import reverse
from PIL import Image

from annotations.cases import storage
from annotations.cases.attachments import attach, store
from annotations.ecg.pictures import encode
from evaluations.llm.messages import Reply
from evaluations.runs import calls
from evaluations.runs.allowances import allow
from evaluations.runs.models import Model
from evaluations.runs.starting import start_run
from tests import factories
from tests.runs.running import work

ANSWER = '{"heart_rate": 71, "rhythm": "regular", "findings": [], "report": "%s"}'


def url(name, *arguments):
    return reverse(f"cases:{name}", args=["small", *arguments])


def picture_case(study, key, size=(200, 100), grey=200, **columns):
    case = factories.case(study, key, **columns)
    attach(case, [store(encode(Image.new("L", size, grey)))])
    return case


def pixels(case):
    return Image.open(io.BytesIO(storage.get(case.attachments()[0].sha256)))


def started_run(study):
    model, _ = Model.objects.get_or_create(
        name="scripted", provider="openai-compatible", model_id="m", base_url="http://127.0.0.1/v1"
    )
    allow(study, model, None, screened=False)
    return start_run(study, model, list(study.tasks.all()), None)


def work_off(run, monkeypatch, report=lambda turns: "Sinus rhythm."):
    """Make the run's calls as a worker does, with `report` in place of the provider."""
    monkeypatch.setattr(calls, "ask", lambda _, turns, __: Reply(ANSWER % report(turns), model_version="scripted-0125"))
    return work(run)


def stored_files():
    return {path.name for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}


def models_holding(marker):
    return {model.__name__ for model in apps.get_models() if marker in str(list(model._base_manager.values_list()))}
