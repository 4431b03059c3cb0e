"""Dividing the reading among readers. A reader with no share of tasks reads every task, and likewise for cases."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from random import random

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q

from annotations.accounts.models import User
from annotations.cases.models import ItemQuerySet
from annotations.errors import Refusal
from annotations.reads.models import Read, Share
from annotations.reads.queue import awaiting_reads
from annotations.studies import audit
from annotations.studies.models import Member, Role, Study, Task

_BATCH = 2000


@transaction.atomic
def set_tasks(reader: Member, tasks: Collection[Task], actor: User | None) -> None:
    if not tasks:
        raise Refusal("Choose at least one task. To stop someone reading, take away their role under Members.")
    reader.shares.exclude(task=None).delete()
    if len(tasks) < reader.study.tasks.count():
        Share.objects.bulk_create(Share(member=reader, task=task) for task in tasks)
    audit.record(reader.study, actor, "share.tasks_set", reader, tasks=[task.slug for task in tasks])


@transaction.atomic
def give_cases(reader: Member, case_ids: Collection[int], actor: User | None) -> int:
    """Add to the reader's share, and say how many cases are new in it."""
    new = set(case_ids) & set(reader.study.cases.values_list("pk", flat=True))
    new -= set(reader.shares.values_list("case", flat=True))
    Share.objects.bulk_create((Share(member=reader, case_id=case_id) for case_id in new), _BATCH)
    audit.record(reader.study, actor, "share.cases_given", reader, cases=len(new))
    return len(new)


@transaction.atomic
def clear_cases(reader: Member, actor: User | None) -> None:
    cleared, _ = reader.shares.exclude(case=None).delete()
    audit.record(reader.study, actor, "share.cases_cleared", reader, cases=cleared)


@transaction.atomic
def deal_cases(study: Study, readers: Sequence[Member], actor: User | None) -> int:
    """Replace these readers' shares with even parts of the reading that is left. Returns the number of cases."""
    due = (
        awaiting_reads(study)
        .values_list("case")
        .annotate(due=Max("reading_entry__reads_due"))
        .order_by("case__random_order")
    )
    done = defaultdict(set)
    for case_id, reader_id in (
        Read.objects.submitted().filter(item__in=awaiting_reads(study)).values_list("item__case", "reader")
    ):
        done[case_id].add(reader_id)
    hands: dict[Member, list[int]] = {reader: [] for reader in readers}
    # Cases that some cannot take go first, so that the others even the shares out.
    for case_id, reads in sorted(due, key=lambda row: -len(done[row[0]])):
        # Ties fall at random, so that the same two readers do not share all their cases.
        able = sorted((r for r in readers if r.pk not in done[case_id]), key=lambda r: (len(hands[r]), random()))
        wanted = max(reads - len(done[case_id]), 1)
        if len(able) < wanted:
            raise Refusal("These readers cannot give every case all the reads it needs. Choose more of them.")
        for reader in able[:wanted]:
            hands[reader].append(case_id)
    if not all(hands.values()):
        raise Refusal("There are too few cases left to give each of these readers one.")
    for reader, case_ids in hands.items():
        clear_cases(reader, actor)
        give_cases(reader, case_ids, actor)
    return len(due)


def stranded(study: Study) -> ItemQuerySet:
    """Items that need a read which no reader's share lets them give."""
    items = awaiting_reads(study)
    for reader in study.members.able_to(Role.READER):
        barred = Q(Exists(reader.reads.submitted().filter(item=OuterRef("pk"))))
        for column in ("task", "case"):
            if reader.shares.exclude(**{column: None}).exists():
                barred |= Q(~Exists(reader.shares.filter(**{column: OuterRef(column)})))
        items = items.filter(barred)
    return items
