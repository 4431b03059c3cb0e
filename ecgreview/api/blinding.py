"""The pages' gate before what would end someone's blindness, with a parameter in place of the button."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet
from django.template.defaultfilters import pluralize
from rest_framework import serializers

from annotations.cases.exposure import expose
from annotations.cases.models import Case, Exposure
from ecgreview.api.endpoint import StudyEndpoint
from ecgreview.api.errors import Refused
from ecgreview.api.inputs import Input
from evaluations.grading.pages.revealing import at_stake
from evaluations.results.scoring.scope import Scope
from evaluations.results.scoring.subgroups import in_small_groups
from evaluations.runs.models import Response


class Revealing(Input):
    unblind = serializers.BooleanField(
        default=False, help_text="Go on even though this ends your blindness to cases that you may yet read or grade."
    )


def reveal(view: StudyEndpoint, cases: QuerySet[Case], kinds: Collection[Exposure.Kind]) -> None:
    """Record the exposure, or refuse. `cases` are all that the query could match: an absent row tells as much."""
    answered = cases.filter(Exists(Response.objects.filter(item__case=OuterRef("pk"))))
    unseen = {}
    for kind in kinds:
        seen = view.member.exposures.filter(kind=kind, case=OuterRef("pk"))
        shown = (answered if kind == Exposure.Kind.MODELS else cases).filter(~Exists(seen))
        if shown.exists():  # From its second page on, a script pays for no more than this.
            unseen[kind] = shown
    if not view.query["unblind"]:
        to_read, to_grade = (
            at_stake(view.member, unseen[kind], kind) if kind in unseen else 0 for kind in Exposure.Kind
        )
        if to_read or to_grade:
            raise Refused(_warning(to_read, to_grade), "would_unblind", to_read=to_read, to_grade=to_grade)
    for kind, shown in unseen.items():
        expose(view.member, list(shown.values_list("pk", flat=True)), [kind])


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
