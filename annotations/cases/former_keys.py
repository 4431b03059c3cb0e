"""Recognising the ids that cases used to have, without keeping them: an id may be a patient's name."""

from collections.abc import Iterable

from django.utils.crypto import salted_hmac

from annotations.cases.models import Case, FormerKey
from annotations.studies.models import Study

_BATCH = 2000


def remember_keys(cases: Iterable[Case]) -> None:
    """Call before these cases lose their ids."""
    former = (FormerKey(study_id=case.study_id, digest=_digest(case.study_id, case.key), case=case) for case in cases)
    FormerKey.objects.bulk_create(former, _BATCH, ignore_conflicts=True)


def what_became_of(study: Study, keys: Iterable[str]) -> dict[str, str | None]:
    """For each of these ids that was replaced, the case's present id, and for each that was erased, None."""
    if not study.former_keys.exists():
        return {}
    by_digest = {_digest(study.pk, key): key for key in keys}
    digests = list(by_digest)
    fates: dict[str, str | None] = {}
    for start in range(0, len(digests), _BATCH):
        known = study.former_keys.filter(digest__in=digests[start : start + _BATCH])
        fates |= {by_digest[digest]: present for digest, present in known.values_list("digest", "case__key")}
    return fates


def _digest(study_id: int, key: str) -> str:
    return salted_hmac(f"former case id in study {study_id}", key, algorithm="sha256").hexdigest()
