"""Which judge graded, and how it compares with people."""

from collections.abc import Iterator

from annotations.studies.models import Study
from evaluations.grading.models import Grade, Judge
from evaluations.results.derived import derived_now
from evaluations.results.glossary import OF_JUDGES
from evaluations.results.report.document import Block, Heading, ToAdd, estimate, many, name_of, prose, table, were
from evaluations.results.report.runs import USAGE_COLUMNS, USAGE_NOTE, provenance, usage
from evaluations.results.scoring.judging import GRADER, JUDGE, validate
from evaluations.results.scoring.scope import Scope
from evaluations.runs.models import Call, Response


def judging(study: Study) -> Iterator[Block]:
    judges = list(Judge.objects.in_order(study).select_related("model"))
    if not judges:
        return
    judge, responses = judges[0], Response.objects.counting(study)
    grades = Grade.objects.complete().filter(judge.its_grades, response__in=responses)
    yield Heading(text="Grading by a judge model")
    yield prose(
        f"The judge {judge.name} graded {many(grades.count(), 'text')}. Its grades are reported apart from people’s.",
        f"It was asked with ecgreview’s judge prompt, version {judge.prompt_version}, one reply at a time. It saw the "
        "case’s text, the question, the reference, the key points and the rubric, but no image and no model’s name. "
        "So it checks agreement with the reference and not with the ECG. A grade that it failed to give is missing, "
        "never 0."
        if judge.model
        else "Its grades were imported.",
        "It is also one of the models that it graded, and may favour its own replies."
        if judge.model and grades.filter(response__run__model=judge.model).exists()
        else "",
        f"{were(len(judges) - 1, 'other judge')} tried and not scored." if len(judges) > 1 else "",
    )
    if not judge.model:
        yield ToAdd(text="The judge’s model and version, its prompt and settings, and the dates of its calls.")
        return
    calls = Call.objects.filter(run__in=judge.runs.filter(trial=False), state=Call.State.DONE)
    columns = ["Version returned", "Dates", "Settings sent", *USAGE_COLUMNS]
    yield from table("The judge’s calls", columns, [[*provenance(calls), *usage(calls)]], 3, USAGE_NOTE)


def judge_against_people(study: Study, scope: Scope) -> Iterator[Block]:
    checks = [check for check in derived_now(study, scope, validate) if check.side != GRADER]
    yield Heading(text="The judge against people")
    if not any(check.side == JUDGE for check in checks):
        yield prose("The judge is not validated: no reply that it graded is in a blind sample graded by people.")
        return
    rows = (
        [
            name_of(check.entrant) if check.entrant else "All models",
            "Judge and people" if check.side == JUDGE else "People",
            *(
                estimate(found.value, found.interval, term.scale) if (found := check.figures.get(name)) else ""
                for name, term in OF_JUDGES.items()
            ),
            f"{check.responses:,}",
        ]
        for check in checks
    )
    columns = ["Replies of", "Between", *(term.name for term in OF_JUDGES.values()), "Replies"]
    note = "F1 and kappa are on verdicts, covered or not. A difference is the judge’s minus people’s, out of 100."
    yield from table("Agreement of the judge with people", columns, rows, 2, note)
