"""Removing a case's traces from import reports, whose file names and messages may identify its patient."""

import re

from django.db.models import Q, QuerySet

from annotations.cases.models import Case
from annotations.cases.pseudonyms import keyed_digest
from ecgreview.imports.models import Outcome

RENAMED = "The message is withheld, because the case's id was replaced."

_TWIN = re.compile(r"(?<=is already in the study), as case “(.*)”")
_TEXTS = ["origin", "other_files", "reason", "warnings"]


def erase(case: Case) -> None:
    """Call before the case is deleted. The lines stay, so that reports still add up."""
    _scrub(case, "The case has since been erased.")
    _about(case).update(case=None, key_digest="")


def forget_name(case: Case) -> None:
    """Call when the case's id is replaced."""
    _scrub(case, RENAMED)


def withhold(outcome: Outcome, reason: str) -> None:
    """Leave only the outcome's status. `reason` takes the place of any that it has."""
    outcome.origin, outcome.other_files, outcome.warnings = "(name removed)", "", ""
    outcome.reason = outcome.reason and reason


def _about(case: Case) -> QuerySet[Outcome]:
    return Outcome.objects.filter(Q(case=case) | Q(case=None, key_digest__in=_digests(case)))


def _digests(case: Case) -> set[str]:
    """Of the case's id, and of those that it arrived under."""
    arrived = Outcome.objects.filter(case=case).values_list("key_digest", flat=True)
    return {keyed_digest(case.study, case.key), *arrived}


def _scrub(case: Case, reason: str) -> None:
    changed = list(_about(case))
    for outcome in changed:
        withhold(outcome, reason)
    Outcome.objects.bulk_update(changed, _TEXTS, batch_size=200)

    digests = _digests(case)
    for outcome in Outcome.objects.filter(batch__study=case.study, warnings__contains="in the study, as case “"):
        if (twin := _TWIN.search(outcome.warnings)) and keyed_digest(case.study, twin[1]) in digests:
            outcome.warnings = _TWIN.sub(", as another case", outcome.warnings)
            outcome.save(update_fields=["warnings"])
