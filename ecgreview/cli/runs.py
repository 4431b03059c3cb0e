import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, progress, stderr
from ecgreview.installation import prepare
from evaluations.llm.messages import Provider

if TYPE_CHECKING:
    from evaluations.runs.models import Model, Run

app = typer.Typer()
model_commands = typer.Typer(no_args_is_help=True)
app.add_typer(model_commands, name="model", help="Add, change and list language models.")

BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The address of a server of your own.")]
KeyEnv = Annotated[str | None, typer.Option(metavar="VARIABLE", help="The environment variable that holds the key.")]
Concurrency = Annotated[int | None, typer.Option(help="Calls at once, over all workers. 4 unless set.")]
MaxTokens = Annotated[int | None, typer.Option(help="The longest reply. The provider's own limit unless set.")]


@model_commands.command()
def add(
    name: str,
    provider: Annotated[Provider, typer.Option()],
    model_id: Annotated[str, typer.Option(metavar="ID")],
    base_url: BaseUrl = None,
    key_env: KeyEnv = None,
    concurrency: Concurrency = None,
    max_tokens: MaxTokens = None,
) -> None:
    """Add a language model."""
    prepare()
    from evaluations.runs.models import Model

    settings = {"base_url": base_url, "key_env": key_env, "concurrency": concurrency, "max_tokens": max_tokens}
    _save(Model(), name=name, provider=provider.value, model_id=model_id, **settings)


@model_commands.command()
def change(
    name: str,
    model_id: Annotated[str | None, typer.Option(metavar="ID", help="Only until the model has answered.")] = None,
    base_url: BaseUrl = None,
    key_env: KeyEnv = None,
    concurrency: Concurrency = None,
    max_tokens: MaxTokens = None,
) -> None:
    """Mend a language model's address, key or limits."""
    prepare()
    from evaluations.runs.catalogue import find_model

    settings = {"base_url": base_url, "key_env": key_env, "concurrency": concurrency, "max_tokens": max_tokens}
    _save(find_model(name), model_id=model_id, **settings)


@model_commands.command("list")
def list_models() -> None:
    """Print the models that can be run."""
    prepare()
    from evaluations.runs.catalogue import runnable_models

    for model in runnable_models():
        print(model.name, model.provider or "built-in", model.model_id, model.base_url, sep="\t")


@app.command()
def run(
    study: StudyName,
    model: Annotated[str, typer.Option(metavar="NAME", help="Naming a model allows it for the study.")],
    task: Annotated[list[str] | None, typer.Option(help="All tasks unless named.")] = None,
    condition: str = "clean",
    repeats: int = 1,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the latest run and retry its failures.")] = False,
) -> None:
    """Ask a model every item, and wait until the run has ended."""
    opened = open_study(study)
    from annotations.studies.design import find_tasks
    from evaluations.runs.catalogue import find_model
    from evaluations.runs.lifecycle import resume_run
    from evaluations.runs.progress import progress_of
    from evaluations.runs.starting import start_run

    chosen, tasks = find_model(model), find_tasks(opened, task or [])
    if resume:
        earlier = opened.runs.filter(model=chosen, condition=condition, imported=False, run_tasks__task__in=tasks)
        if (current := earlier.order_by("pk").last()) is None:
            raise Refusal(f"{chosen} has no run in this study to resume. Start one without --resume.")
        resume_run(current, None)
    else:
        current = start_run(opened, chosen, tasks, None, repeats=repeats, condition=condition)
    _wait_for(current)

    ended = progress_of([current])[0]
    stderr.print(f"{chosen}: {ended.summary}.")
    if current.state == current.State.PAUSED:
        raise Refusal(f"The run is paused. {current.pause_reason} Continue it with --resume.")
    if ended.failed:
        raise Refusal(f"{ended.failed:,} of {ended.total:,} failed. {ended.errors()[0][0]} Retry them with --resume.")


def _save(model: "Model", **changes: object) -> None:
    from django.forms import model_to_dict

    from evaluations.runs.catalogue import save_model
    from evaluations.runs.forms import ModelForm

    given = {name: value for name, value in changes.items() if value is not None}
    form = ModelForm(model_to_dict(model) | given, instance=model)
    if fixed := [name for name in given if form.fields[name].disabled]:
        raise Refusal(f"--{fixed[0].replace('_', '-')}: {form.fields[fixed[0]].help_text}")
    for name, errors in form.errors.items():
        raise Refusal(str(errors[0]) if name == "name" else f"--{name.replace('_', '-')}: {errors[0]}")
    stderr.print(f"Saved {save_model(form.instance, '', None)}.")


def _wait_for(run: "Run") -> None:
    """Follow a run to its end. Without a broker the calls are made here."""
    from django.conf import settings

    from annotations.work import workers
    from evaluations.runs.jobs import dispatch, work_on
    from evaluations.runs.lifecycle import pause_run
    from evaluations.runs.progress import progress_of

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress(run.model.name) as show, ThreadPoolExecutor(run.model.concurrency) as pool:
        if settings.REDIS_URL:
            dispatch(run.model)
        threads = [] if settings.REDIS_URL else [pool.submit(work_on, run) for _ in range(run.model.concurrency)]
        try:
            while run.state == run.State.RUNNING:
                time.sleep(0.25)
                run.refresh_from_db(fields=["state", "pause_reason"])
                now = progress_of([run])[0]
                show(now.ended, now.total)
                for thread in threads:
                    if thread.done():
                        thread.result()
        except KeyboardInterrupt:
            pause_run(run, "It was interrupted.")
            stderr.print("Paused. The replies that are on their way will still be stored.")
            run.refresh_from_db(fields=["state", "pause_reason"])
        finally:
            workers.stopping.set()
