from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.utils import timezone

from annotations.cases.models import Case
from annotations.reads.assignment import assign
from annotations.reads.models import Assignment
from annotations.studies.models import Study
from annotations.work.queries import fetch, fetch_first
from tests import factories


def test_a_query_is_built_once_and_answers_for_each_value(study, monkeypatch):
    cases = [factories.case(study, key) for key in ("a", "b", "100%s")]

    def key_of(study, key):
        return Case.objects.filter(study=study, key=key).select_related("study")

    assert fetch(key_of, study.pk, "a") == [cases[0]]
    monkeypatch.setattr(Case.objects, "filter", None)
    assert [fetch_first(key_of, study.pk, key) for key in ("100%s", "b", "c")] == [cases[2], cases[1], None]
    assert fetch(key_of, study.pk + 1, "a") == []
    found = fetch_first(key_of, study.pk, "b")
    assert (found.metadata, found.created_at, found.study.slug) == (cases[1].metadata, cases[1].created_at, study.slug)


def test_lists_may_have_any_length_and_repeat_themselves(study):
    a, b, c = (factories.case(study, key).pk for key in "abc")

    def keys(ids):
        return Case.objects.filter(pk__in=ids).order_by("key").values_list("key", flat=True)

    asked = [[a], [c, b], [a, a], [], [b, a], [c, *range(-200, 0)]]
    assert ["".join(fetch(keys, ids)) for ids in asked] == ["a", "bc", "a", "", "ab", "c"]


def test_uuids_and_moments_are_compared_as_the_database_keeps_them(study, cast):
    draft = assign(cast.reader, factories.case(study, "a").pk)

    def held(pk, now):
        return Assignment.objects.filter(pk=pk, lease_until__gt=now)

    tick = timedelta(microseconds=1)
    assert fetch(held, draft.pk, draft.lease_until - tick) == [draft]
    assert fetch(held, draft.pk, draft.lease_until) == []
    assert fetch(held, uuid4(), draft.lease_until - tick) == []


def test_a_change_in_what_the_query_decides_by_gives_a_new_query(study):
    factories.case(study, "a")

    def columns(own):
        name = "key" if own.simulated else "exclusion"
        return fetch(lambda: Case.objects.filter(study=own).values_list(name, flat=True)[: own.reads_per_case])

    factories.case(study, "b")
    study.simulated = False
    assert columns(study) == ["", ""]
    study.reads_per_case = 1
    assert columns(study) == [""]
    study.simulated = True
    assert columns(study) in (["a"], ["b"])


def test_whatever_would_go_stale_in_a_kept_query_is_refused(study):
    cases = Case.objects.all()
    for build, values, cause in (
        (lambda: Assignment.objects.held(), (), "moment would be kept"),
        (lambda: Case.objects.filter(created_at__lt=timezone.now()), (), "moment would be kept"),
        (lambda: Case.objects.filter(study=Study.objects.get()), (), "answer to another"),
        (lambda: cases, (), "cannot depend on a QuerySet"),
        (lambda pk: Case.objects.filter(pk=pk % 2), (1,), "did not reach"),
        (lambda study: Case.objects.filter(study=study), (study,), "cannot be given a Study"),
    ):
        with pytest.raises(TypeError, match=cause), transaction.atomic():
            fetch(build, *values)
