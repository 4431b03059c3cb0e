"""Saving and closing a person's draft. Reading, adjudication and grading all go through here."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import OrderBy, QuerySet, Subquery
from django.forms import Form
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from annotations.tables.names import clean
from annotations.work.models import Draft

LEASE = timedelta(minutes=30)

# A lease this young is not worth a write to renew.
_FRESH = timedelta(minutes=1)
_BOOKKEEPING = {"csrfmiddlewaretoken", "revision", "writer", "active_seconds"}


def lease_end() -> datetime:
    return timezone.now() + LEASE


def opening(earlier: Iterable[Draft]) -> dict[str, Any]:
    """The columns of a new draft, which takes up what the person typed if they last left this work unfinished."""
    last = max(earlier, key=lambda draft: draft.opened_at, default=None)
    resumed = {"typed": last.typed, "revision": last.revision} if last and last.state != Draft.State.SUBMITTED else {}
    return {"lease_until": lease_end(), "active_seconds": last.active_seconds if last else 0, **resumed}


def skipped_last(own: QuerySet[Any]) -> OrderBy:
    """Orders a queue so that what the person skipped comes at its end, the longest ago first."""
    skips = own.filter(state=Draft.State.SKIPPED).order_by("-closed_at")
    return Subquery(skips.values("closed_at")[:1]).asc(nulls_first=True)


def posted(request: HttpRequest) -> MultiValueDict[str, str] | None:
    """The fields of a form that was sent, without the characters that no database stores."""
    if request.method != "POST":
        return None
    fields = request.POST.lists()
    return MultiValueDict(
        {clean(name): list(map(clean, values)) for name, values in fields if name not in _BOOKKEEPING}
    )


def restore(draft: Draft, forms: Iterable[Form]) -> None:
    """Fill unbound forms with what was last saved, and extend the lease."""
    if not draft.lease_until or lease_end() - draft.lease_until > _FRESH:
        _still_open(draft).update(lease_until=lease_end())
    typed: MultiValueDict[str, Any] = MultiValueDict(draft.typed)
    for form in forms if draft.revision else ():
        form.initial = {
            name: field.widget.value_from_datadict(typed, MultiValueDict(), form.add_prefix(name))
            for name, field in form.fields.items()
        }


def save(request: HttpRequest, draft: Draft) -> bool:
    """Store the posted form. It names the revision that it builds on, so that an old tab cannot undo a newer one."""
    seconds = request.POST.get("active_seconds", "")
    columns = {
        "typed": _typed(request),
        "revision": draft.revision + 1,
        "writer": clean(request.POST.get("writer", ""))[:32],
        "active_seconds": max(draft.active_seconds, int(seconds) if re.fullmatch("[0-9]{1,7}", seconds) else 0),
        "lease_until": lease_end(),
    }
    current = request.POST.get("revision") == str(draft.revision)
    unchanged = _still_open(draft).filter(revision=draft.revision)
    return _write(draft, unchanged if current else unchanged.none(), columns)


def autosave(request: HttpRequest, draft: Draft) -> JsonResponse:
    """Answer static/js/autosave.js."""
    return JsonResponse({"revision": draft.revision}) if save(request, draft) else conflict(draft)


def conflict(draft: Draft) -> JsonResponse:
    """Says why a save failed. A page that finds itself named as the writer had only lost a reply."""
    return JsonResponse({"revision": draft.revision, "open": draft.is_open, "writer": draft.writer}, status=409)


def repeats(request: HttpRequest, draft: Draft, state: Draft.State) -> bool:
    """Whether this request is the one that brought the draft to `state`, sent again."""
    return draft.state == state and draft.typed == _typed(request)


def close(draft: Draft, state: Draft.State, **columns: object) -> bool:
    """End a draft and its lease, keeping what was typed. False if it had already ended, as on a double click."""
    columns |= {"state": state, "closed_at": timezone.now(), "lease_until": None}
    return _write(draft, _still_open(draft), columns)


def _write(draft: Draft, row: QuerySet[Draft], columns: Mapping[str, object]) -> bool:
    """Update the row if it still matches, and leave the draft as the database has it."""
    if not row.update(**columns):
        draft.refresh_from_db()
        return False
    for column, value in columns.items():
        setattr(draft, column, value)
    return True


def _still_open(draft: Draft) -> QuerySet[Draft]:
    return type(draft)._default_manager.filter(pk=draft.pk, state=Draft.State.OPEN)


def _typed(request: HttpRequest) -> dict[str, list[str]]:
    return dict((posted(request) or MultiValueDict()).lists())
