from typing import Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, stderr
from ecgreview.cli.following import follow

app = typer.Typer()


@app.command()
def judge(
    study: StudyName,
    model: Annotated[str, typer.Option(metavar="NAME", help="Naming a model allows it for the study.")],
    task: Annotated[list[str] | None, typer.Option(help="All tasks with a text field unless named.")] = None,
    cap: Annotated[float | None, typer.Option(metavar="DOLLARS", help="Pause before spending more.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the latest judging and retry its failures.")
    ] = False,
) -> None:
    """Have a model grade the replies that it has not graded yet, and wait until it has ended."""
    opened = open_study(study)
    from annotations.studies.design import find_tasks
    from evaluations.grading.judge.plans import JudgePlan, bias_warning
    from evaluations.grading.judge.starting import resume_judging, start_judging
    from evaluations.runs.allowances import allow
    from evaluations.runs.catalogue import find_model
    from evaluations.runs.models import Run

    plan = JudgePlan(opened, find_model(model), find_tasks(opened, task or []), cap)
    plan.check()
    earlier = Run.objects.filter(judges__study=opened, model=plan.model).order_by("pk").last()
    if resume and not earlier:
        raise Refusal(f"{plan.model} has no judging in this study to resume. Start one without --resume.")
    if resume and earlier and task and not {each.slug for each in plan.tasks} & set(earlier.settings["tasks"]):
        raise Refusal(f"The latest judging by {plan.model} is of other tasks. Start one without --resume.")
    allow(opened, plan.model, None)
    if warning := bias_warning(opened, plan.model):
        stderr.print(f"Warning: {warning}")
    if resume and earlier:
        resume_judging(earlier, None, earlier.spending_cap if cap is None else cap)
        run: Run | None = earlier
    else:
        displaced, run = plan.displaced, start_judging(plan, None)
        if displaced:
            stderr.print(f"{plan.model} now counts in the scores in place of {displaced}.")
        if plan.withheld:
            stderr.print(f"Warning: {len(plan.withheld):,} withheld, because the case may identify a patient.")
    if run:
        follow([run])
    else:
        stderr.print(f"{plan.model}: no call was needed.")
