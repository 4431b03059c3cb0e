"""How many cases came in, which left and why, and what was asked of the rest."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count, Q

from annotations.cases.models import Attachment, Case, CaseAttachment, Item
from annotations.reads.models import Reference
from annotations.studies.models import Study
from evaluations.results.report.document import Block, Flow, Stage, ToAdd, prose, section, table
from evaluations.results.report.phrases import listing, many
from evaluations.results.report.sealing import Seals
from evaluations.runs.models import Response

_MOST_REASONS = 10
_ATTACHMENTS = {Attachment.Kind.SIGNAL: "an ECG signal", Attachment.Kind.PICTURE: "a picture"}


def case_flow(study: Study, seals: Seals) -> Iterator[Block]:
    items = Item.objects.included(study)
    patients = dict(items.values_list("case", "case__patient"))
    referenced = set(items.filter(references__is_current=True).values_list("case", flat=True))
    attempts = Response.objects.counting(study).exclude(status__in=Response.MISSING)
    answered = set(attempts.filter(item__references__is_current=True).values_list("item__case", flat=True).distinct())
    erased = study.audit_entries.filter(action="case.erased").count()

    def cases(ids: set[int], words: str) -> str:
        people = len({patients[pk] or pk for pk in ids})
        return f"{many(len(ids), 'case')} {words} ({many(people, 'patient')})"

    def lost(*losses: tuple[int, str]) -> list[str]:
        return [f"{n:,} {why}" for n, why in losses if n]

    splits = Counter(study.cases.filter(exclusion="").values_list("split", flat=True))
    fitting = [(splits[split], f"set aside for encoders, in the {split.value} split") for split in Case.FOR_FITTING]
    unasked = splits.total() - sum(n for n, _ in fitting) - len(patients)
    early = [(erased, "erased"), *_exclusions(study, seals), *fitting, (unasked, "with no item, or none accepted yet")]
    yield section("Cases")
    yield Flow(
        stages=[
            Stage(text=f"{many(study.cases.count() + erased, 'case')} entered", losses=lost(*early)),
            Stage(
                text=cases(set(patients), "included"),
                losses=lost((len(patients) - len(referenced), "without a reference")),
            ),
            Stage(
                text=cases(referenced, "with a reference"),
                losses=lost((len(referenced) - len(answered), "not answered by any model")),
            ),
            Stage(text=cases(answered, "answered by at least one model")),
        ]
    )
    links = CaseAttachment.objects.filter(case__in=items.values("case"))
    kinds = dict(links.values_list("attachment__kind").annotate(Count("case", distinct=True)).order_by())
    had = listing(f"{kinds[kind]:,} had {words}" for kind, words in _ATTACHMENTS.items() if kind in kinds)
    unnamed = sum(not patient for patient in patients.values())
    if patients:
        yield prose(
            f"Of the included cases, {had or 'none had an ECG signal or a picture in the study'}.",
            f"{many(unnamed, 'case')} had no patient id, and each such case counts as a patient." if unnamed else "",
        )
    yield from _tasks(study)
    yield ToAdd(
        text="Where the cases came from, their dates, the eligibility criteria, how they were sampled and how their "
        "number was chosen; ethics approval and consent; and whether the models may have been trained on them."
    )


def unreferenced_items(study: Study) -> int:
    referenced = Reference.objects.current().filter(item__case__study=study).values("item")
    return Item.objects.included(study).exclude(pk__in=referenced).count()


def _exclusions(study: Study, seals: Seals) -> list[tuple[int, str]]:
    counts = Counter(study.cases.exclude(exclusion="").values_list("exclusion", flat=True))
    reasons = sorted(counts, key=lambda reason: (-counts[reason], reason))
    rest = reasons[_MOST_REASONS:]
    return [
        *((counts[reason], f"excluded: {seals.seal(reason)}") for reason in reasons[:_MOST_REASONS]),
        (
            sum(counts[reason] for reason in rest),
            f"excluded for {many(len(rest), 'other reason')} (see the cases table)",
        ),
    ]


def _tasks(study: Study) -> list[Block]:
    counts = (
        Count("case", distinct=True),
        Count("pk", distinct=True),
        Count("references", filter=Q(references__is_current=True)),
    )
    found = Item.objects.included(study).values_list("task").annotate(a=counts[0], b=counts[1], c=counts[2])
    by_task = {task: numbers for task, *numbers in found.order_by()}
    rows = (
        [task.name, task.dimension, *(f"{n:,}" for n in by_task[task.pk])]
        for task in study.tasks.all()
        if task.pk in by_task
    )
    columns = ["Task", "Dimension", "Cases", "Items", "Items with a reference"]
    return table("Tasks", columns, rows, words=2, note="An item is one question of a task on one case.")
