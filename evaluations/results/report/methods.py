"""The flow of cases, and what readers and graders did and could see, from what is stored."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet

from annotations.cases.models import Attachment, Case, CaseAttachment, Item
from annotations.reads.models import Read, Reference
from annotations.studies.models import Member, Role, Study
from evaluations.drafting.origins import bias_warning, drafters, origins_of
from evaluations.grading.drift import repeats_of
from evaluations.grading.models import Grade, Quota, ReaderRun
from evaluations.grading.reviews import reviews_of
from evaluations.grading.sample import sampled_items
from evaluations.results.glossary import many, term
from evaluations.results.report import people
from evaluations.results.report.document import (
    CITE,
    Block,
    Flow,
    FlowStage,
    Heading,
    Quotation,
    ToAdd,
    in_main_text,
    listing,
    period,
    prose,
    table,
    were,
)
from evaluations.results.report.sealing import Seals
from evaluations.runs.models import Response

_NOT_BLIND = (
    "after the grader had seen named responses to the case or practised on it, "
    "or where they could tell the model or it came later and alone"
)
_SOURCES = {
    Reference.Source.CONSENSUS: "by agreement of the readers",
    Reference.Source.ADJUDICATED: "by a senior’s adjudication of the reads",
    Reference.Source.REVIEWED: "by a senior’s review of one answer",
    Reference.Source.SINGLE: "from one unchecked answer",
    Reference.Source.AMENDED: "by a later amendment",
    Reference.Source.IMPORTED: "by import",
}
_MOST_REASONS = 10
_ATTACHMENTS = {Attachment.Kind.SIGNAL: "an ECG signal", Attachment.Kind.PICTURE: "a picture"}


def reference_standard(study: Study) -> Iterator[Block]:
    items = Item.objects.included(study)
    references = Reference.objects.current().filter(item__in=items)
    sources = dict(references.values_list("source").annotate(Count("pk")).order_by())
    reads = _reads(study)
    yield Heading(text="Reference standard")
    if reads.exists():
        yield from _reading(study, reads)
    else:
        yield prose("The study holds no reads.")
    if not sources:
        yield prose("No item has a reference yet.")
        return
    ways = listing(f"{sources[source]:,} {words}" for source, words in _SOURCES.items() if source in sources)
    seniors = references.filter(source__in=("adjudicated", "reviewed"), author__isnull=False).values("author")
    settled, revised = seniors.distinct().count(), references.filter(version__gt=1).count()
    yield prose(
        f"The {many(sum(sources.values()), 'reference')} came about as follows: {ways}.",
        f"{many(settled, 'senior')} adjudicated or reviewed in ecgreview, which hides the readers’ names and gives "
        "nobody their own work."
        if settled
        else "",
        f"{were(revised, 'reference')} revised after the first version; the latest is used." if revised else "",
        f"{were(unblinded, 'reference')} not blind, being made by someone who had seen named responses to the case, "
        "or from a read that was not blind."
        if (unblinded := references.filter(blind=False).count())
        else "No reference is marked as not blind.",
    )
    if Reference.Source.IMPORTED in sources:
        yield ToAdd(text="Who made the imported references, how, and what they could see.")
    yield from _drafting(study)


def _drafting(study: Study) -> Iterator[Block]:
    origins = origins_of(study)
    decided = origins.decisions
    if not (decided or origins.unedited or origins.edited):
        return
    yield prose(
        f"A language model ({listing(model.name for model in drafters(study))}) proposed key points from each asking "
        "expert’s own answer, and saw no reply. "
        f"Of {many(decided.total(), 'proposal')}, experts accepted {decided['accepted']:,}, rejected "
        f"{decided['rejected']:,} and left {decided['undecided']:,} undecided; {decided['dropped']:,} not borne out "
        "by the answer were never shown."
        if decided
        else "",
        f"Of the references’ {many(origins.points, 'key point')}, {origins.unedited:,} kept a model’s wording, "
        f"{origins.edited:,} were edited from one, and {origins.written:,} were written without a model.",
        bias_warning(study),
    )


def _reads(study: Study) -> QuerySet[Read]:
    return Read.objects.submitted().filter(item__in=Item.objects.included(study))


def _reading(study: Study, reads: QuerySet[Read]) -> Iterator[Block]:
    here, written = Q(assignment__isnull=False), Q(assignment=None, item__manuscript__isnull=False)
    found = reads.aggregate(
        readers=Count("reader", distinct=True),
        all=Count("pk"),
        here=Count("pk", filter=here),
        exposed=Count("pk", filter=here & Q(blind=False)),
        written=Count("pk", filter=written),
        stated=Count("pk", filter=~here & ~written & Q(blind=False)),
        first=Min("submitted_at", filter=here),
        last=Max("submitted_at", filter=here),
    )
    depth = Counter(n for _, n in reads.values_list("item").annotate(n=Count("pk")).order_by())
    imported = found["all"] - found["here"] - found["written"]
    shown = listing(["the case’s clinical context", *study.shown_metadata])
    yield prose(
        f"{many(found['readers'], 'reader')} gave {many(found['all'], 'read')}: "
        f"{listing(many(depth[n], 'item') + ' had ' + many(n, 'read') for n in sorted(depth))}.",
        f"{were(found['here'])} made in ecgreview ({period(found['first'], found['last'])}), which shows a reader no "
        f"other read, reference or model’s response for the case. As now set, readers see {shown}. "
        + _exposed(found["exposed"], "read", "after the reader had been shown such answers")
        if found["here"]
        else "",
        f"{were(found['written'])} written by the case’s own author, and so not blind." if found["written"] else "",
        f"{were(imported)} imported, so their blinding is not known here; {found['stated']:,} came marked as not blind."
        if imported
        else "",
    )
    settled = Reference.objects.filter(item__case__study=study, source__in=("adjudicated", "reviewed"))
    yield from people.describe(study, Role.READER, _members(study, reads, "reader"), _members(study, settled, "author"))
    if imported:
        yield ToAdd(text="How the imported reads were made and blinded.")


def _members(study: Study, rows: QuerySet[Any], column: str) -> list[Member]:
    return list(study.members.filter(pk__in=rows.values(column)).order_by("pk"))


def _exposed(n: int, noun: str, when: str) -> str:
    if not n:
        return f"All these {noun}s are recorded as blind."
    return f"{were(n, noun)} not blind, being made {when}. Figures of agreement leave out such {noun}s."


def instructions(study: Study) -> Iterator[Block]:
    """The present instructions, and each earlier version under which a read was made."""
    seen = dict(_reads(study).exclude(assignment=None).values_list("instructions_version").annotate(Count("pk")))
    texts = dict(study.former_instructions.filter(version__in=[v for v in seen if v]).values_list("version", "text"))
    for version, text in sorted((texts | {study.instructions_version: study.instructions}).items()):
        if text and seen:
            yield Quotation(
                title=f"Instructions, version {version} (shown for {many(seen.get(version, 0), 'read')})", text=text
            )


def _sample(study: Study) -> Iterator[Block]:
    if not (sizes := list(dict.fromkeys(study.waves.order_by("pk").values_list("per_task", flat=True)))):
        return
    reviews = reviews_of(study).count()
    yield prose(
        f"People were to grade a random sample of {many(sampled_items(study).count(), 'item')}: "
        f"{sizes[-1]:,} a task, or all that it has, with each patient’s items drawn together.",
        f"It was drawn in waves, to {', '.join(f'{size:,}' for size in sizes)} a task." if len(sizes) > 1 else "",
        f"Outside it, {many(reviews, 'text')} that the judge called harmful went to people too." if reviews else "",
        "People’s grades of items outside the sample are counted below, but enter no score.",
    )


def grading(study: Study) -> Iterator[Block]:
    grades = Grade.objects.complete().by_people().filter(response__in=Response.objects.counting(study))
    own, here = Q(source=Grade.Source.HUMAN), Q(sheet__isnull=False)
    found = grades.aggregate(
        all=Count("pk"),
        own=Count("pk", filter=own),
        graders=Count("grader", distinct=True, filter=own),
        here=Count("pk", filter=here),
        exposed=Count("pk", filter=here & Q(blind=False)),
        stated=Count("pk", filter=~here & Q(blind=False)),
        ranked=Count("rank"),
        recognised=Count("pk", filter=Q(recognised=True)),
        optional=Count("pk", filter=Q(harm_optional=True)),
        harm_unknown=Count("pk", filter=Q(harm=None)),
        severity_unknown=Count("pk", filter=Q(harm=True, severity="")),
        first=Min("submitted_at", filter=here),
        last=Max("submitted_at", filter=here),
    )
    if not found["all"]:
        return
    depth = [n for *_, n in grades.filter(own).values_list("response", "field").annotate(n=Count("pk")).order_by()]
    imported, settled = found["all"] - found["here"], found["all"] - found["own"]
    limited = Quota.objects.filter(run__study=study).count()
    favoured = ReaderRun.objects.filter(run__study=study, favoured=True).count()
    yield Heading(text="Grading by people")
    yield from _sample(study)
    yield prose(
        f"{many(found['graders'], 'grader')} gave {many(found['own'], 'grade')} to {many(len(depth), 'text')}.",
        f"Of these texts, {shared:,} had more than one grader, whose grades are averaged."
        if (shared := sum(n > 1 for n in depth))
        else "",
        f"A senior adjudicated {many(settled, 'text')}, and that grade replaces the others." if settled else "",
        f"{were(found['here'], 'grade')} given in ecgreview ({period(found['first'], found['last'])}), against the "
        "reference, with models in shuffled order and their names hidden, also where a reply names its own model. "
        "Identical replies share a grade. " + _exposed(found["exposed"], "grade", _NOT_BLIND)
        if found["here"]
        else "",
        f"{were(imported, 'grade')} imported, so their blinding is not known here; "
        f"{found['stated']:,} came marked as not blind."
        if imported
        else "",
        f"For {many(found['recognised'], 'grade')}, the grader said that they could tell which model it was."
        if found["recognised"]
        else "",
        f"Models added later were mixed with replies that had been graded, which gave {many(repeats, 'repeat grade')}. "
        "These count in no score."
        if (repeats := repeats_of(study).filter(sheet__is_repeat=False).count())
        else "",
        f"{many(found['ranked'], 'grade')} also ranked the reply among those beside it." if found["ranked"] else "",
        f"The lead left some or all repeats of {many(limited, 'run')} out of grading." if limited else "",
        f"In {many(favoured, 'run')} of readers’ own reports, the author also helped write the references."
        if favoured
        else "",
    )
    if limits := list(_limits_of_harm(found["optional"], found["harm_unknown"], found["severity_unknown"])):
        yield prose(*limits)
    graders, seniors = (_members(study, rows, "grader") for rows in (grades.filter(own), grades.exclude(own)))
    yield from people.describe(study, Role.GRADER, graders, seniors)
    if imported:
        yield ToAdd(text="How the imported grades were made and blinded.")


def _limits_of_harm(optional: int, unknown: int, without_severity: int) -> Iterator[str]:
    if optional:
        yield (
            f"Harm was not a required answer for {many(optional, 'grade')}: the screen had “None” ticked beforehand, "
            "so the rates of harm may be too low."
        )
    if unknown:
        yield f"Harm is unknown for {many(unknown, 'imported grade')}, which the rates of harm leave out."
    if without_severity:
        yield (
            f"Harm was flagged without a severity in {many(without_severity, 'imported grade')}, which the rate of "
            "severe harm leaves out."
        )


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
    fitting = [(splits[split], f"set aside for development, in the {split.value} split") for split in Case.FOR_FITTING]
    unasked = splits.total() - sum(n for n, _ in fitting) - len(patients)
    early = [(erased, "erased"), *_exclusions(study, seals), *fitting, (unasked, "with no item, or none accepted yet")]
    excluded = study.cases.exclude(exclusion="").count()
    yield Heading(text="Cases")
    flow = Flow(
        stages=[
            FlowStage(text=f"{many(study.cases.count() + erased, 'case')} entered", losses=lost(*early)),
            FlowStage(
                text=cases(set(patients), "included"),
                losses=lost((len(patients) - len(referenced), "without a reference")),
            ),
            FlowStage(
                text=cases(referenced, "with a reference"),
                losses=lost((len(referenced) - len(answered), "not answered by any model")),
            ),
            FlowStage(text=cases(answered, "answered by at least one model")),
        ]
    )
    links = CaseAttachment.objects.filter(case__in=items.values("case"))
    kinds = dict(links.values_list("attachment__kind").annotate(Count("case", distinct=True)).order_by())
    had = listing(f"{kinds[kind]:,} had {words}" for kind, words in _ATTACHMENTS.items() if kind in kinds)
    unnamed = sum(not patient for patient in patients.values())
    yield prose(
        f"Of {many(study.cases.count() + erased, 'case')} entered, {were(len(patients))} included, from "
        f"{many(len({patient or pk for pk, patient in patients.items()}), 'patient')}{CITE}.",
        f"{were(excluded, 'case')} excluded." if excluded else "",
        f"Of those included, {len(referenced):,} had a reference, and of these {were(len(answered))} answered by at "
        "least one model."
        if patients
        else "",
    )
    yield flow
    if patients:
        yield prose(
            f"Of the included cases, {had or 'none had an ECG signal or a picture in the study'}.",
            f"{many(unnamed, 'case')} had no patient id, and each such case counts as a patient." if unnamed else "",
        )


def design(study: Study) -> Iterator[Block]:
    items = Item.objects.included(study)
    tasks = list(study.tasks.filter(pk__in=items.values("task")))
    dimensions = [name for name in dict.fromkeys(task.dimension for task in tasks) if name]
    grouped = f", in {many(len(dimensions), 'dimension')}: {listing(dimensions)}" * (len(dimensions) > 1)
    yield Heading(text="Study design and tasks")
    if tasks:
        yield prose(
            f"The study had {many(len(tasks), 'task')}{grouped}{CITE}. An item is one question of a task on one case, "
            f"and there {'was 1' if (n := items.count()) == 1 else f'were {n:,}'}."
        )
        yield from in_main_text(_tasks(study))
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
        [task.name, task.dimension, term(task.primary_metric, task).name, *(f"{n:,}" for n in by_task[task.pk])]
        for task in study.tasks.all()
        if task.pk in by_task
    )
    columns = ["Task", "Dimension", "Primary metric", "Cases", "Items", "Items with a reference"]
    return table("Tasks", columns, rows, words=3)
