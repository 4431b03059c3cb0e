"""Saving and closing a person's draft. Reading, adjudication and grading all go through here."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import OrderBy, QuerySet, Subquery
from django.http import HttpRequest, JsonResponse, QueryDict
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from annotations.tables.names import clean
from annotations.work.models import Draft

LEASE = timedelta(minutes=30)

_BOOKKEEPING = {"csrfmiddlewaretoken", "revision"}


def lease_end() -> datetime:
    return timezone.now() + LEASE


def opening(earlier: QuerySet[Any]) -> dict[str, Any]:
    """The columns of a new draft, which takes up what the person typed if they last left this work unfinished."""
    last = earlier.order_by("opened_at").last()
    resumed = {"typed": last.typed, "revision": last.revision} if last and last.state != Draft.State.SUBMITTED else {}
    return {"lease_until": lease_end(), **resumed}


def skipped_last(own: QuerySet[Any]) -> OrderBy:
    """Orders a queue so that what the person skipped comes at its end, the longest ago first."""
    skips = own.filter(state=Draft.State.SKIPPED).order_by("-closed_at")
    return Subquery(skips.values("closed_at")[:1]).asc(nulls_first=True)


def renew(draft: Draft) -> None:
    type(draft)._default_manager.filter(pk=draft.pk, state=Draft.State.OPEN).update(lease_until=lease_end())


def posted(data: QueryDict) -> MultiValueDict[str, str]:
    """A form's fields, without the characters that no database stores."""
    return MultiValueDict(
        {clean(name): [clean(value) for value in values] for name, values in data.lists() if name not in _BOOKKEEPING}
    )


def typed(draft: Draft) -> MultiValueDict[str, str] | None:
    """What was last saved, ready to bind to a form."""
    return MultiValueDict(draft.typed) if draft.revision else None


def autosave(request: HttpRequest, draft: Draft) -> JsonResponse:
    """Answer static/js/autosave.js. A save names the revision it builds on, so an old tab cannot undo a newer one."""
    revision = request.POST.get("revision", "")
    if revision == str(draft.revision) and (
        type(draft)
        ._default_manager.filter(pk=draft.pk, state=Draft.State.OPEN, revision=draft.revision)
        .update(typed=dict(posted(request.POST).lists()), revision=draft.revision + 1, lease_until=lease_end())
    ):
        return JsonResponse({"revision": draft.revision + 1})
    draft.refresh_from_db()
    return JsonResponse({"revision": draft.revision, "open": draft.is_open}, status=409)


def close(draft: Draft, state: Draft.State) -> bool:
    """End a draft and its lease, keeping what was typed. False if it had already ended, as on a double click."""
    draft.state, draft.closed_at, draft.lease_until = state, timezone.now(), None
    still_open = type(draft)._default_manager.filter(pk=draft.pk, state=Draft.State.OPEN)
    return bool(still_open.update(state=state, closed_at=draft.closed_at, lease_until=None))
