"""Recording who has been shown what, so that later work is known to be blind or not."""

from collections.abc import Collection, Iterable

from django.db import transaction

from annotations.cases.models import Case, Exposure
from annotations.studies import audit
from annotations.studies.models import Member
from annotations.work.queries import fetch


@transaction.atomic
def expose(member: Member, case_ids: Iterable[int], kinds: Collection[Exposure.Kind]) -> None:
    """Call before showing a member any of these things about these cases."""
    cases = set(case_ids)
    for kind in kinds:
        seen = member.exposures.filter(kind=kind)
        if len(cases) == 1:  # As for each screen of work, which must not cost more as the member's exposures grow.
            seen = seen.filter(case__in=cases)
        unseen = cases - set(seen.values_list("case", flat=True))
        if unseen:
            exposures = (Exposure(member=member, case_id=case_id, kind=kind) for case_id in unseen)
            Exposure.objects.bulk_create(exposures, batch_size=2000, ignore_conflicts=True)
            target = Case(pk=min(unseen)) if len(unseen) == 1 else member.study
            audit.record(member.study, member.user, "member.exposed", target, kind=kind, cases=len(unseen))


def is_blind(member: Member, case: Case, kind: Exposure.Kind) -> bool:
    return not fetch(
        lambda member, case: Exposure.objects.filter(member=member, case=case, kind=kind), member.pk, case.pk
    )
