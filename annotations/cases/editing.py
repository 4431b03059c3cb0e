"""Changing one case's id or text. The caller holds the case's lock."""

import math
import secrets
from collections.abc import Mapping
from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.changes import Change, tasks_changed
from annotations.cases.models import Case
from annotations.cases.passages import Passage, Place
from annotations.cases.pseudonyms import remember_keys, what_became_of
from annotations.errors import Refusal
from annotations.studies import audit


def neutral_key() -> str:
    """Random, so that it tells nothing, not even the order of the old ids."""
    return f"case-{secrets.token_hex(5)}"


@transaction.atomic(savepoint=False)
def rename(case: Case, key: str, actor: User | None) -> None:
    if case.study.cases.filter(key=key).exists() or what_became_of(case.study, [key]).get(key, case.key) != case.key:
        raise Refusal(f"Another case has or once had the id '{key}'. Choose a different one.")
    remember_keys([case])
    case.key = key
    case.save(update_fields=["key"])
    audit.record(case.study, actor, "case.renamed", case)
    tasks_changed(case.study, change=Change.RESULTS)


@transaction.atomic(savepoint=False)
def rewrite(case: Case, texts: Mapping[Passage, str], actor: User | None) -> None:
    """Give these passages new texts. Metadata that is left blank is removed."""
    for passage, text in texts.items():
        if item := passage.item:
            if passage.place == Place.CONTEXT:
                item.context = text
            elif passage.turn:
                item.turns[passage.turn - 1] = text
            else:
                item.question = text
            item.save(update_fields=["context", "question", "turns"])
        elif passage.place == Place.CONTEXT:
            case.context = text
        elif text:
            case.metadata[passage.name] = _like(case.metadata[passage.name], text)
        else:
            del case.metadata[passage.name]
    case.edited_at = timezone.now()
    case.save(update_fields=["context", "metadata", "edited_at"])
    audit.record(case.study, actor, "case.edited", case, passages=len(texts))
    tasks_changed(case.study, change=Change.RESULTS)


def _like(earlier: object, text: str) -> str | float:
    """A number stays a number."""
    if isinstance(earlier, int | float):
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                return int(number) if number.is_integer() else number
    return text
