"""A judge for tests, which reads the real prompt and answers by plain text matching."""

import json
import re

from django.db import transaction

from annotations.studies.design import find_tasks
from evaluations.grading.judge.plans import JudgePlan
from evaluations.grading.judge.starting import start_judging
from evaluations.llm.messages import Reply
from evaluations.runs.allowances import allow
from evaluations.runs.calls import prepare
from evaluations.runs.lifecycle import finish_if_done
from evaluations.runs.models import Model
from evaluations.runs.outcomes import store_reply

JUDGE, REASON = "veiled-judge", "The judge's own reason."


def passages(prompt):
    """By name, the passages that carry the code which the prompt's opening gives."""
    code = re.search(r"the code (\w+)", prompt)[1]
    return dict(re.findall(rf"^BEGIN ([A-Z0-9 ]+) {code}\n(.*?)\nEND \1 {code}$", prompt, re.DOTALL | re.MULTILINE))


def verdicts_on(prompt, **changes):
    """A point is met if the reply has its words. The mark is 20, and 30 more for each key point covered."""
    quoted, points = passages(prompt), []
    for name, text in quoted.items():
        kind, _, number = name.rpartition(" ")
        if words := {"KEY POINT": ("missed", "covered"), "FORBIDDEN CLAIM": ("not_claimed", "claimed")}.get(kind):
            met = text.lower() in quoted["REPLY"].lower()
            points.append({"number": int(number), "quote": text if met else "", "verdict": words[met]})
    said = [point["verdict"] for point in points]
    answer = {
        "points": points,
        "reason": REASON,
        "marks": {"holistic": 20 + 30 * said.count("covered")},
        "harm": "severe" if "claimed" in said else "none",
        "errors": ["Wrong diagnosis"] if "claimed" in said else [],
    }
    return json.dumps(answer | changes)


def started(study, model, *tasks, cap=None):
    allow(study, model, None)
    return start_judging(JudgePlan(study, model, find_tasks(study, tasks), cap), None)


@transaction.atomic
def judged(study, name=JUDGE, **changes):
    """A finished judging, made without a server."""
    model, _ = Model.objects.get_or_create(name=name, provider="openai", model_id=f"{name}-id")
    run = started(study, model)
    for attempt in prepare(list(run.calls.order_by("pk"))):
        attempt.reply = Reply(verdicts_on(attempt.request.turns[0].text, **changes))
        store_reply(attempt)
    finish_if_done(run)
    run.refresh_from_db()
    return run
