import signal
import time
from typing import TYPE_CHECKING, Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, stderr, working

if TYPE_CHECKING:
    from evaluations.encoders.models import Probe

app = typer.Typer()

Encoder = Annotated[str, typer.Option(metavar="NAME", help="The name of its embeddings, or random-encoder.")]
Condition = Annotated[str, typer.Option(metavar="NAME", help="The condition under which the images were encoded.")]

_POLL_SECONDS = 0.5


@app.command()
def split(
    study: StudyName,
    column: Annotated[str, typer.Option(metavar="NAME", help="The metadata that gives each case's split.")] = "split",
    validation: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A value of the column that means validation.")
    ] = None,
    test: Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A value that means test.")] = None,
    by_patient: Annotated[bool, typer.Option("--by-patient", help="Ignore the metadata.")] = False,
    validation_percent: Annotated[int, typer.Option(help="Of the patients whose metadata gives no split.")] = 10,
    test_percent: Annotated[int, typer.Option(help="Likewise.")] = 20,
    seed: int = 1,
    undo: Annotated[bool, typer.Option("--undo", help="Ask and score every case again.")] = False,
) -> None:
    """Divide the cases into training, validation and test. Only test cases are then read, asked and scored."""
    opened = open_study(study)
    from evaluations.encoders.splits import Rule, Split, sizes_of, split_cases, undo_split

    if undo:
        undo_split(opened, None)
        stderr.print("The cases are no longer split.")
        return
    values = tuple(validation or ()), tuple(test or ())
    split_cases(opened, Rule("" if by_patient else column, *values, validation_percent, test_percent, seed), None)
    sizes = sizes_of(opened)
    stderr.print(", ".join(f"{sizes.get(each, 0):,} {each.label.lower()}" for each in Split) + " cases.")


@app.command()
def probe(
    study: StudyName,
    encoder: Encoder,
    task: Annotated[list[str] | None, typer.Option(help="All tasks with training references unless named.")] = None,
    condition: Condition = "clean",
    fraction: Annotated[
        list[float] | None, typer.Option(metavar="PERCENT", help="Of the training split: 1, 10 and 100 unless given.")
    ] = None,
    draws: Annotated[int, typer.Option(help="Of each fraction below 100.")] = 3,
    seed: int = 1,
) -> None:
    """Fit linear probes on an encoder's embeddings and on the random encoder's, and wait until they have ended."""
    opened = open_study(study)
    from annotations.studies.design import find_tasks
    from evaluations.encoders.starting import PERCENTS, Schedule, find_encoder, start_probe

    tasks = find_tasks(opened, task) if task else []
    schedule = Schedule(fraction or PERCENTS, draws, seed)
    _follow(start_probe(find_encoder(opened, encoder, condition, None), tasks, schedule, None))


@app.command()
def zero_shot(
    study: StudyName,
    encoder: Encoder,
    task: Annotated[list[str] | None, typer.Option(help="All tasks with described labels unless named.")] = None,
    condition: Condition = "clean",
) -> None:
    """Score each case by its cosine similarity to each label's description, beside the random encoder."""
    opened = open_study(study)
    from annotations.studies.design import find_tasks
    from evaluations.encoders.starting import find_encoder, start_zero_shot

    tasks = find_tasks(opened, task) if task else []
    _follow(start_zero_shot(find_encoder(opened, encoder, condition, None), tasks, None))


def _follow(probes: list["Probe"]) -> None:
    """The work is done here, unless a worker gets to it first. An interruption cancels what has not ended."""
    from evaluations.encoders.jobs import cancel_probe

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for each in probes:
            _complete(each)
    finally:
        for each in probes:
            cancel_probe(each, None)
    if not any(each.embeddings.is_random for each in probes):
        stderr.print("Warning: no case has an ECG or picture, so there is no random encoder to compare with.")
    stderr.print(f"For the scores: ecgreview export {probes[0].embeddings.study.slug} encoders")


def _complete(probe: "Probe") -> None:
    from evaluations.encoders.embeddings.jobs import complete
    from evaluations.encoders.jobs import work_on

    if probe.embeddings.is_active:
        with working(f"Embeddings of {probe.embeddings}") as show:
            complete(probe.embeddings, show)
    with working(str(probe)) as show:
        while True:
            work_on(probe.pk, show)
            probe.refresh_from_db()
            show(probe.done, probe.total or 0)
            if not probe.is_active:
                break
            time.sleep(_POLL_SECONDS)
    if probe.error:
        raise Refusal(f"{probe}: {probe.error}")
    if not probe.fits.exists():
        stderr.print("Nothing has changed since it was last done, so those results stand.")
    for percent in probe.percents:
        fits = probe.fits.filter(percent=percent)
        if undefined := {(fit.field_id, label) for fit in fits for label in fit.undefined}:
            stderr.print(
                f"Labels undefined in a draw at {percent:g}%, because its cases all have or all lack them: "
                f"{len(undefined):,}."
            )
