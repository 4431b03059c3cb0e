"""The pages' gate before what would end someone's blindness, with a parameter in place of the button."""

from collections.abc import Collection

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from rest_framework import serializers

from annotations.cases.models import Case, Exposure
from ecgreview.api.endpoint import StudyEndpoint
from ecgreview.api.errors import Refused
from ecgreview.api.inputs import Input
from evaluations.grading.revealing import unblind
from evaluations.results.scoring.scope import Scope
from evaluations.results.scoring.subgroups import in_small_groups


class Revealing(Input):
    unblind = serializers.BooleanField(
        default=False, help_text="Go on even though this ends your blindness to cases that you may yet read or grade."
    )


def reveal(view: StudyEndpoint, cases: QuerySet[Case], kinds: Collection[Exposure.Kind]) -> None:
    """Record the exposure, or refuse. `cases` are all that the query could match: an absent row tells as much."""
    if at_stake := unblind(view.member, cases, kinds, confirmed=view.query["unblind"]):
        raise Refused(_warning(*at_stake), "would_unblind", **at_stake._asdict())


def reveal_small(view: StudyEndpoint, scope: Scope) -> None:
    if few := in_small_groups(view.study, scope):
        reveal(view, view.study.cases.filter(pk__in=few), list(Exposure.Kind))


def _warning(to_read: int, to_grade: int) -> str:
    shown = {
        f"answers to {to_read:,} case{pluralize(to_read)} that you have yet to read": to_read,
        f"which model said what on {to_grade:,} case{pluralize(to_grade)} that you may yet grade": to_grade,
    }
    return (
        f"This shows {', and '.join(what for what, count in shown.items() if count)}. Add unblind=true to go on. "
        "What you do on those cases afterwards is then marked as not blind."
    )
