"""The commands that ask models, judge their replies, parse them again, and draw the sample that people grade."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, progress, stderr
from ecgreview.cli.following import follow

if TYPE_CHECKING:
    from annotations.studies.models import Study, Task
    from evaluations.runs.models import Model, Run
    from evaluations.runs.plans import Plan, Selection

app = typer.Typer()

# What a run freezes when it starts.
_FROZEN = ("tag", "where", "sample", "seed", "temperature", "dry_run", "trial")
_Development = Annotated[
    bool, typer.Option("--development", help="The training and validation cases, which are scored apart.")
]


@app.command()
def run(
    context: typer.Context,
    study: StudyName,
    model: Annotated[list[str], typer.Option(metavar="NAME", help="Naming a model allows it for the study.")],
    task: Annotated[list[str] | None, typer.Option(help="All tasks unless named.")] = None,
    condition: Annotated[list[str] | None, typer.Option(help="One run for each. clean unless named.")] = None,
    repeats: int = 1,
    tag: Annotated[str | None, typer.Option(help="Only cases with this tag.")] = None,
    where: Annotated[str | None, typer.Option(metavar="NAME=VALUE", help="Only cases with this metadata.")] = None,
    sample: Annotated[int | None, typer.Option(metavar="N", help="Only a random sample of the cases.")] = None,
    seed: Annotated[int | None, typer.Option(help="Of the sample. 1 unless set.")] = None,
    temperature: Annotated[str | None, typer.Option(metavar="T|default", help="The study's unless set.")] = None,
    cap: Annotated[float | None, typer.Option(metavar="DOLLARS", help="Each run pauses at this spend.")] = None,
    screen: Annotated[
        bool | None, typer.Option(help="Withhold cases with likely identifiers in their text. Kept for later runs.")
    ] = None,
    development: _Development = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print calls, cost and a prompt. Send nothing.")] = False,
    trial: Annotated[bool, typer.Option("--trial", help="Ask one item and print the reply. It never counts.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the latest run and retry its failures.")] = False,
    extend: Annotated[bool, typer.Option("--extend", help="Resume, and also ask the cases added since.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Repeat the latest run with all that it froze.")] = False,
    version: Annotated[str, typer.Option(metavar="ID", help="With --again, another version's model id.")] = "",
) -> None:
    """Ask models every item, and wait until the runs have ended."""
    opened = open_study(study)
    from annotations.studies.design import find_tasks
    from evaluations.runs.allowances import allow
    from evaluations.runs.models import CLEAN
    from evaluations.runs.plans import ItemsToAsk, Plan
    from evaluations.runs.starting import launch, repeat_run

    models, tasks = [_find_asked(name) for name in dict.fromkeys(model)], find_tasks(opened, task or [])
    conditions = list(dict.fromkeys(condition or []))
    if (version and (not again or len(models) > 1)) or (again and (resume or extend)):
        raise Refusal("--again starts a new run, so it cannot go with --resume. --version is for --again of one model.")
    if resume or extend or again:
        if frozen := [
            name for name in _FROZEN if context.params[name] is not None and context.params[name] is not False
        ]:
            raise Refusal(f"--{frozen[0].replace('_', '-')} is for a new run. A run goes on as it began.")
        runs = [_latest(opened, each, tasks, name, development) for each in models for name in conditions or [""]]
        for earlier in runs:
            allow(opened, earlier.model, None, screened=screen)
            if not again:
                _go_on(earlier, cap, extend=extend)
        if again:
            runs = [repeat_run(earlier, None, version, cap) for earlier in runs]
            for new in runs:
                stderr.print(f"{new.model}: run {new.pk} repeats run {new.repeat_of_id}, and counts in its place.")
                if new.version and new.model.has_prices:
                    stderr.print(f"Its cost and cap go by {new.model}’s prices, and {new.version} may have others.")
        follow(runs)
        return

    scope = ItemsToAsk(opened, tasks, _selection(tag, where, sample, seed), development)
    heat = _temperature(opened, temperature)
    plans = [Plan(scope, each, heat, name, repeats, cap) for each in models for name in conditions or [CLEAN]]
    if dry_run and (trial or screen is not None):
        raise Refusal("--dry-run changes and sends nothing, so it cannot go with --trial or --screen.")
    for each in [] if dry_run else models:
        allow(opened, each, None, screened=screen)
    for plan in plans:
        plan.check()
    for plan in plans:
        _describe(plan)
    if dry_run or trial:
        for plan in plans:
            _try(plan) if trial else _print_prompt(plan)
    else:
        follow(launch(plans, None, again=True))
        if development:
            stderr.print(f"Scored apart: ecgreview export {opened.slug} scores --split development")


def _find_asked(name: str) -> "Model":
    from evaluations.runs.catalogue import find_model

    model = find_model(name)
    if model.kind == model.Kind.MANUAL:
        raise Refusal(f"{model} is asked by hand. Start its run in the browser, where the replies are pasted.")
    return model


def _latest(study: "Study", model: "Model", tasks: "list[Task]", condition: str, development: bool) -> "Run":
    runs = study.runs.answering().filter(model=model, imported=False, trial=False, run_tasks__task__in=tasks)
    runs = runs.filter(development=development)
    latest = (runs.filter(condition=condition) if condition else runs).order_by("pk").last()
    if latest is None:
        kind = "development run" if development else "run"
        raise Refusal(f"{model} has no {kind} in this study to resume or repeat. Start one without that flag.")
    return latest


def _go_on(run: "Run", cap: float | None, *, extend: bool) -> None:
    from evaluations.runs.lifecycle import resume_run, set_spending_cap
    from evaluations.runs.starting import extend_run

    if cap is not None:
        set_spending_cap(run, cap, None)
    if extend:
        stderr.print(f"{run.model}: {extend_run(run, None):,} more to ask.")
    resume_run(run, None)


def _selection(tag: str | None, where: str | None, sample: int | None, seed: int | None) -> "Selection":
    from evaluations.runs.plans import Selection

    name, _, value = (part.strip() for part in (where or "").partition("="))
    if where is not None and not name:
        raise Refusal("--where takes a metadata name and its value, such as split=test.")
    if sample is not None and sample < 1:
        raise Refusal("--sample takes a number of cases, from 1.")
    if seed is not None and sample is None:
        raise Refusal("--seed is for a sample. Give --sample too.")
    return Selection(tag=(tag or "").strip(), name=name, value=value, sample=sample, seed=1 if seed is None else seed)


def _temperature(study: "Study", given: str | None) -> float | None:
    if given is None:
        return study.temperature
    try:
        return None if given == "default" else float(given)
    except ValueError:
        raise Refusal("--temperature takes a number, or 'default' for the provider's.") from None


def _describe(plan: "Plan") -> None:
    from evaluations.runs.allowances import Cause
    from evaluations.runs.plans import estimate
    from evaluations.runs.sent import forecast
    from evaluations.runs.templatetags.runs import dollars

    priced = estimate(plan)
    cost = f", {'about' if priced.measured else 'very roughly'} {dollars(priced.cost)}" if priced else ""
    stderr.print(f"{plan.model}, {plan.condition}: {plan.calls:,} call{'s' * (plan.calls != 1)}{cost}.")
    if size := plan.image_size:
        stderr.print(
            f"Warning: {size.difference.lower()} images, of {size}." if size.difference else f"Images: {size}."
        )
    if plan.examples:
        stderr.print("Examples: training cases are sent with their references.")
    if (sent := forecast(plan.model, plan.temperature)).settings or sent.cautions:
        stderr.print(*[f"Sent: {sent.settings}."] * bool(sent.settings), *sent.cautions)
    for cause, n in Counter(plan.withheld.values()).items():
        remedy = " Replace them under Cases, or send them with --no-screen." if cause == Cause.SCREENED else ""
        stderr.print(f"Withheld: {n:,} case{'s' * (n != 1)} {cause}.{remedy}")
    if plan.replaces:
        stderr.print(f"It will count in place of run {', '.join(map(str, plan.replaces))}.")
    for reason, n in plan.left_out.items():
        stderr.print(f"Left out: {n:,} item{'s' * (n != 1)}, because {reason}.")


def _print_prompt(plan: "Plan") -> None:
    from evaluations.runs.prompts import first_question

    item = plan.scope.items.get(pk=plan.sent[0].item)
    if system := plan.setup.condition.system:
        print(f"[System prompt]\n{system}\n")
    for each in plan.examples_before(item):
        print(f"[Example]\n{each.example.prompt}\n\n[Its reference goes here, as the answer]\n")
    print(first_question(item, item.task.prompt, plan.setup))


def _try(plan: "Plan") -> None:
    from evaluations.runs.jobs import make_trial
    from evaluations.runs.starting import start_trial

    tried = start_trial(plan, plan.sent[0].item, None)
    make_trial(tried)
    if failed := tried.calls.exclude(error="").first():
        raise Refusal(f"The trial of {plan.model} failed. {failed.error}")
    response = tried.responses.get()
    stderr.print(f"{plan.model} on case {response.item.case.key}: {response.get_status_display().lower()}.")
    print(response.text)


@app.command()
def judge(
    study: StudyName,
    model: Annotated[str, typer.Option(metavar="NAME", help="Naming a model allows it for the study.")],
    task: Annotated[list[str] | None, typer.Option(help="All tasks with a text field unless named.")] = None,
    cap: Annotated[float | None, typer.Option(metavar="DOLLARS", help="Pause before spending more.")] = None,
    development: _Development = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the latest judging and retry its failures.")
    ] = False,
    constrained: Annotated[
        bool, typer.Option("--constrained", help="Hold its answers to the required form. For small models.")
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

    plan = JudgePlan(opened, find_model(model), find_tasks(opened, task or []), cap, development, constrained)
    plan.check()
    earlier = Run.objects.filter(judges__study=opened, model=plan.model, development=development).order_by("pk").last()
    if resume and not earlier:
        raise Refusal(f"{plan.model} has no judging in this study to resume. Start one without --resume.")
    if resume and earlier and task and not {each.slug for each in plan.tasks} & set(earlier.settings["tasks"]):
        raise Refusal(f"The latest judging by {plan.model} is of other tasks. Start one without --resume.")
    allow(opened, plan.model, None)
    if warning := bias_warning(opened, plan.model, development):
        stderr.print(f"Warning: {warning}")
    if resume and earlier:
        resume_judging(earlier, None, earlier.spending_cap if cap is None else cap)
        run: Run | None = earlier
    else:
        displaced, run = plan.displaced, start_judging(plan, None)
        if displaced:
            counting = opened.judges.in_order(opened, development).first()
            stderr.print(f"{counting} now counts in the {'development ' * development}scores in place of {displaced}.")
        if plan.withheld:
            stderr.print(f"Warning: {len(plan.withheld):,} withheld, because the case may identify a patient.")
    if run:
        follow([run])
    else:
        stderr.print(f"{plan.model}: no call was needed.")


@app.command()
def reparse(study: StudyName) -> None:
    """Read every stored reply again. No model is called, and what people resolved or graded stays."""
    opened = open_study(study)
    from evaluations.runs.replies import ReparseCount, parsed, reparse_batch

    tally, total = ReparseCount(), parsed(opened).count()
    with progress("Parsing") as show:
        while further := reparse_batch(opened, None, tally):
            tally = further
            show(tally.read, total)
    stderr.print(str(tally))


@app.command()
def sample(
    study: StudyName,
    per_task: Annotated[int, typer.Option(metavar="N", help="How many items of each task, counting those it has.")],
) -> None:
    """Draw or enlarge the random sample that people grade. The table `sample` lists its items."""
    opened = open_study(study)
    from evaluations.grading.sample import draw_sample, graded_outside, outside_warning, sampled_items
    from evaluations.stats.prediction_powered import FEWEST_GRADED

    added = draw_sample(opened, per_task, None)
    stderr.print(f"Items added to the sample: {added:,}. It now has {sampled_items(opened).count():,}.")
    if outside := outside_warning(len(graded_outside(opened))):
        stderr.print(f"Warning: {outside}{' The Grading page can undo this draw.' * bool(added)}")
    if per_task < FEWEST_GRADED:
        stderr.print(f"Warning: a combined estimate needs {FEWEST_GRADED} patients of each task.")
