"""Removing patient data from what runs keep as evidence."""

import re
from collections.abc import Collection, Mapping

from django.db.models import QuerySet

from annotations.cases.erasure import discard
from annotations.cases.models import Case
from evaluations.runs.lifecycle import finish_if_done
from evaluations.runs.models import Call, Rendering, Response, Run
from evaluations.runs.models.library import Example


def erase_calls_about(case: Case) -> None:
    """Delete the drafting and judging calls, with what they sent and proposed.

    It comes before the grades are erased, since it waits for one being stored.
    """
    for path in ("draft_request__item__case", "hearing__response__item__case"):
        about = Call.objects.select_for_update(of=["self"]).filter(**{path: case}).order_by("pk")
        Call.objects.filter(pk__in=list(about.values_list("pk", flat=True))).delete()


def erase(case: Case) -> None:
    """Delete the case's calls, responses and images. A reply that is on its way finds no call, and is dropped."""
    responses = Response.objects.filter(item__case=case)
    calls = Call.objects.filter(response__in=responses)
    # Waits for a worker that is storing a reply, since that may add the dialogue's next call.
    runs = set(calls.select_for_update(of=["self"]).order_by("pk").values_list("run", flat=True))
    discard(image for images in responses.values_list("images", flat=True) for image in images)
    calls.delete()
    responses.delete()
    Example.objects.filter(item__case=case).delete()  # The replies that had it as an example stay.
    for run in Run.objects.filter(pk__in=runs):
        finish_if_done(run)


def files_in_use(hashes: Collection[str]) -> set[str]:
    return set(Rendering.objects.filter(sha256__in=hashes).values_list("sha256", flat=True))


def redact_prompts(rows: QuerySet[Call] | QuerySet[Example], replacements: Mapping[str, str]) -> None:
    """Change these passages in a case's stored prompts too, where an identifier would otherwise live on."""
    passages = sorted(filter(None, replacements), key=len, reverse=True)
    if not passages:
        return
    # A prompt gives each passage lines of its own. The same words within a line belong to something else.
    quoted = re.compile(f"^(?:{'|'.join(map(re.escape, passages))})$", re.MULTILINE)
    for pk, prompt in rows.values_list("pk", "prompt"):
        if (redacted := quoted.sub(lambda found: replacements[found[0]], prompt)) != prompt:
            rows.model.objects.filter(pk=pk).update(prompt=redacted)
