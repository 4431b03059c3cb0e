"""An audit entry in words."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.urls import reverse

from annotations.accounts.models import User
from annotations.cases.models import Exposure
from annotations.studies.audit_actions import WORDS
from annotations.studies.models import AuditEntry, Member, Study

_PAGES = {"batch": "imports:batch", "case": "cases:case", "snapshot": "report:frozen"}
_PEOPLE: dict[str, type[Member | User]] = {"member": Member, "user": User}
_SEEN = {Exposure.Kind.ANSWERS: "Saw reads or references", Exposure.Kind.MODELS: "Saw which model wrote what"}
_UUID_SHOWN = 8
_MOST_LISTED = 8


@dataclass(frozen=True)
class Line:
    at: datetime
    actor: str
    words: str
    is_unblinding: bool
    target: str
    url: str
    details: list[tuple[str, str]]


def lines_of(entries: Sequence[AuditEntry], study: Study | None, names: Mapping[int, str]) -> list[Line]:
    people, lines = _people_concerned(entries), []
    for entry in entries:
        kind, _, key = entry.target.partition(" ")
        details, is_unblinding = dict(entry.details), entry.action == "member.exposed"
        if is_unblinding and kind == "case":
            del details["cases"]
        words = _SEEN[details.pop("kind")] if is_unblinding else WORDS.get(entry.action, entry.action)
        has_page = study and kind in _PAGES and entry.action not in ("case.erased", "import.discarded")
        lines.append(
            Line(
                at=entry.at,
                actor=names.get(entry.actor.pk, entry.actor.name) if entry.actor else "",
                words=words,
                is_unblinding=is_unblinding,
                target="" if kind == "study" else people.get(entry.target, f"{kind} {key[:_UUID_SHOWN]}"),
                url=reverse(_PAGES[kind], args=[study.slug, key]) if study and has_page else "",
                details=[(name.replace("_", " "), _shown(value)) for name, value in sorted(details.items())],
            )
        )
    return lines


def _people_concerned(entries: Sequence[AuditEntry]) -> dict[str, str]:
    names: dict[str, str] = {}
    for kind, table in _PEOPLE.items():
        keys = {entry.target.partition(" ")[2] for entry in entries if entry.target.startswith(f"{kind} ")}
        found = table._default_manager.filter(pk__in=filter(str.isdigit, keys)).values_list("pk", "name")
        names |= {f"{kind} {key}": name for key, name in found}
    return names


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        more = f" and {len(value) - _MOST_LISTED:,} more" if len(value) > _MOST_LISTED else ""
        return ", ".join(map(_shown, value[:_MOST_LISTED])) + more or "none"
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    return "none" if value is None else str(value)
