"""Manual runs for tests."""

from datetime import date

from evaluations.llm.messages import Finish
from evaluations.runs.models import Model
from evaluations.runs.pasting import Pasted, next_paste, reopen_paste, submit_paste
from evaluations.runs.starting import start_run


def manual_run(study, *tasks, repeats=1):
    model, _ = Model.objects.get_or_create(name="Chat site", kind=Model.Kind.MANUAL, provider="manual")
    asked = study.tasks.filter(slug__in=tasks) if tasks else study.tasks.all()
    return start_run(study, model, list(asked), None, repeats=repeats)


def pasted(text, finish=Finish.COMPLETE, version="May edition"):
    return Pasted(text, finish, version, date(2025, 5, 6))


def paste(member, run, *said):
    draft = next_paste(member, run)
    submit_paste(draft, pasted(*said))
    return draft


def correct(member, wrong, *said):
    draft = reopen_paste(wrong, member)
    submit_paste(draft, pasted(*said))
    return draft
