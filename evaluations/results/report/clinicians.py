"""What the report says of groups of clinicians: who they were, what they saw, their time and the effect of advice."""

from collections.abc import Iterator

from django.db.models import Max, Min

from annotations.studies.models import Study
from evaluations.clinicians.models import Clinician, Group
from evaluations.results.derived import derived_now
from evaluations.results.glossary import OF_ASSISTANCE, POINTS, Term, effect_scale, many, p_value, source_name, span
from evaluations.results.report import people
from evaluations.results.report.document import (
    CITE,
    Block,
    Footnotes,
    Heading,
    ToAdd,
    estimate,
    in_prose,
    listing,
    name_of,
    p_in_prose,
    period,
    prose,
    table,
)
from evaluations.results.scoring.assistance import CHANGES, RIGHT, compute_assistance
from evaluations.results.scoring.clinicians import SECONDS
from evaluations.results.scoring.comparisons import Results
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.scope import Scope
from evaluations.results.scoring.scores import SCORE
from evaluations.runs.models import CLEAN, Response

_HALF = "half of their cases, which were balanced across people by minimisation with ties broken at random"


def methods(study: Study, results: Results) -> Iterator[Block]:
    """People are counted and never named, since a report leaves the study."""
    groups = study.groups.filter(name__in={each.side.group for each in results.workloads})
    if not groups:
        return
    yield Heading(text="Clinicians")
    yield prose("Clinicians’ answers were scored by the same rules as the models’ replies, group by group.")
    for group in groups:
        yield from _group(group)


def _group(group: Group) -> Iterator[Block]:
    answers = Response.objects.counting(group.study, ()).filter(run__arm__group=group)
    answered = list(Clinician.objects.filter(authorships__response__in=answers).select_related("member").distinct())
    tasks = listing(task.name for task in group.study.tasks.filter(pk__in=answers.values("item__task")))
    cases = many(answers.values("item__case").distinct().count(), "case")
    members = [each.member for each in answered if each.member]
    shown = "" if group.condition == CLEAN else f" under the condition {group.condition}"
    yield prose(
        f"{group.name}: {many(len(answered), 'clinician')} answered {tasks}{shown}, on {cases} in all.",
        people.background("clinician", members),
        f"They answered in ecgreview ({period(**answers.aggregate(first=Min('updated_at'), last=Max('updated_at')))}), "
        "which showed them what a model is shown and no reference, and gave nobody a case whose reference they had "
        "shaped or seen."
        if not group.is_imported
        else "Their answers were imported.",
        _advice(group),
        "Time per case counts the seconds for which the screen was visible and in use." * (not group.is_imported),
    )
    if group.is_imported:
        advice = " How cases were assigned to advice, and how it was shown." * group.is_assisted
        yield ToAdd(text=f"Who “{group.name}” were, what they could see, and how any time was measured.{advice}")
    else:
        silent = any(not each.specialty or each.years_of_experience is None for each in members)
        yield ToAdd(text=f"How “{group.name}” were recruited{', and their specialty and experience' * silent}.")


def _advice(group: Group) -> str:
    advice = f"the reply of {group.adviser.model.name}" if group.adviser else "advice"
    if group.design == Group.Design.REVISE and not group.is_imported:
        return f"Each committed an answer, then saw {advice}, and could revise it."
    if group.design == Group.Design.REVISE:
        return f"They answered the same items without and with {advice}."
    if group.design == Group.Design.HALF:
        cases = "some of their cases" if group.is_imported else _HALF
        return f"Each saw {advice} on {cases}."
    return "" if group.is_imported else "They were shown no model’s advice."


def findings(study: Study, scope: Scope, results: Results) -> Iterator[Block]:
    if not results.workloads:
        return
    time = OF_ASSISTANCE[SECONDS]
    rows = (
        [
            *(name_of(each.entrant), f"{each.clinicians:,}", f"{each.cases:,}"),
            span(each.cases_each),
            "" if each.mean_seconds is None else estimate(each.mean_seconds, each.interval, time.scale),
            "" if each.median_seconds is None else time.scale.write(each.median_seconds),
        ]
        for each in results.workloads
        if not each.task
    )
    yield Heading(
        text="Clinicians’ time" + " and the effect of assistance" * any(w.side.assisted for w in results.workloads)
    )
    timed = (
        f"{time.scale.write(each.mean_seconds)} seconds for {each.entrant.title}"
        for each in results.workloads
        if not each.task and each.mean_seconds is not None
    )
    times = listing(timed)
    yield prose(f"The mean time per case was {times}{CITE}." if times else f"No time per case was recorded{CITE}.")
    columns = ["Group", "People", "Cases", "Cases each", f"{time.name}\nmean", "Median"]
    yield from table("Groups of clinicians", columns, rows)
    effects = [each for each in derived_now(study, scope, compute_assistance) if not each.task]
    for group in dict.fromkeys(each.group for each in effects):
        notes, differences, changes, sentences = Footnotes(), [], [], []
        for each in (each for each in effects if each.group == group):
            graded = "" if each.source == Source.REFERENCE else f"\n{source_name(each.source).lower()}"
            named = Term(f"Overall score{graded}", POINTS) if each.metric == SCORE else OF_ASSISTANCE[each.metric]
            if each.metric in (SCORE, RIGHT) and each.effect.value is not None:
                effect = in_prose(*each.effect, effect_scale(named.scale)).replace("% (", " percentage points (")
                effect += f", {p_in_prose(each.p)}" * (each.p is not None)
                by = graded and f" ({graded.strip()})"
                what = f"overall score{by}" if each.metric == SCORE else "share of right answers"
                sentences.append(f"With advice, the {what} differed by {effect}.")
            if each.metric in CHANGES:
                changes.append(
                    [named.name, f"{each.changed:,} of {each.answers:,}", estimate(*each.effect, named.scale)]
                )
            else:
                arms = (estimate(*arm, named.scale) for arm in (each.unaided, each.assisted))
                gain = notes.add(estimate(*each.effect, effect_scale(named.scale)).replace("%", " points"), each.note)
                differences.append([named.name, *arms, gain, p_value(each.p, "")])
        note = (
            "Differences are assisted minus unaided, in percentage points for shares, and p is not corrected for their "
            "number. Right and wrong are counted for each choice, set of labels and number."
        )
        yield prose(f"{group} answered without and with advice{CITE}.", *sentences)
        columns = ["Figure", "Unaided", "Assisted", "Difference", "p"]
        yield from table(f"{group}: the effect of assistance", columns, differences, note=notes.after(note))
        note = "Each share is of the first answers that were right, or wrong, and met such advice."
        yield from table(f"{group}: answers that changed", ["Change", "Answers", "Share"], changes, note=note)
