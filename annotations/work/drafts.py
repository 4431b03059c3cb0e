"""Saving and closing a person's draft. Reading, adjudication and grading all go through here."""

from collections.abc import Iterable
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
    _still_open(draft).update(lease_until=lease_end())
    typed: MultiValueDict[str, Any] = MultiValueDict(draft.typed)
    for form in forms if draft.revision else ():
        form.initial = {
            name: field.widget.value_from_datadict(typed, MultiValueDict(), form.add_prefix(name))
            for name, field in form.fields.items()
        }


def autosave(request: HttpRequest, draft: Draft) -> JsonResponse:
    """Answer static/js/autosave.js. A save names the revision it builds on, so an old tab cannot undo a newer one."""
    typed = dict((posted(request) or MultiValueDict()).lists())
    unchanged = _still_open(draft).filter(revision=draft.revision)
    current = request.POST.get("revision") == str(draft.revision)
    if current and unchanged.update(typed=typed, revision=draft.revision + 1, lease_until=lease_end()):
        return JsonResponse({"revision": draft.revision + 1})
    draft.refresh_from_db()
    return JsonResponse({"revision": draft.revision, "open": draft.is_open}, status=409)


def close(draft: Draft, state: Draft.State, **columns: object) -> bool:
    """End a draft and its lease, keeping what was typed. False if it had already ended, as on a double click."""
    columns |= {"state": state, "closed_at": timezone.now(), "lease_until": None}
    closed = _still_open(draft).update(**columns)
    draft.refresh_from_db(fields=list(columns))
    return bool(closed)


def _still_open(draft: Draft) -> QuerySet[Draft]:
    return type(draft)._default_manager.filter(pk=draft.pk, state=Draft.State.OPEN)
