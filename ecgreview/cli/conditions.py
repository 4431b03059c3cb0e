import sys
from pathlib import Path
from typing import Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, stderr

app = typer.Typer()
commands = typer.Typer(no_args_is_help=True)
app.add_typer(commands, name="condition", help="List and declare the conditions that a study runs models under.")


@commands.command("list")
def list_conditions(study: StudyName) -> None:
    """Print each condition's name and what it changes."""
    opened = open_study(study)
    from evaluations.runs.conditions.catalogue import conditions_of

    lines = (f"{name}\t{' '.join(condition.summary.split())}\n" for name, condition in conditions_of(opened).items())
    sys.stdout.buffer.write("".join(lines).encode())


@commands.command()
def show(study: StudyName, name: str) -> None:
    """Print a condition as YAML, to keep or to start another from."""
    opened = open_study(study)
    import yaml

    from evaluations.runs.conditions.catalogue import find_condition

    settings = {"name": name} | find_condition(opened, name).model_dump(mode="json", exclude_defaults=True)
    sys.stdout.buffer.write(yaml.safe_dump(settings, allow_unicode=True, sort_keys=False).encode())


@commands.command()
def add(
    study: StudyName,
    file: Annotated[Path, typer.Argument(help="YAML: one condition, or a list of them.")],
    replace: Annotated[bool, typer.Option("--replace", help="Change those that exist and no run has used.")] = False,
) -> None:
    """Declare conditions of the study's own. If any is refused, none is added."""
    opened = open_study(study)
    import yaml
    from django.db import transaction

    from evaluations.runs.conditions.catalogue import save_condition
    from evaluations.runs.conditions.definition import parse_condition

    try:
        document = yaml.safe_load(file.read_bytes())
    except (yaml.YAMLError, ValueError) as error:
        raise Refusal(f"{file.name} is not valid YAML: {' '.join(str(error).split())}") from error
    listed = document if isinstance(document, list) else [document]
    if not listed or not all(isinstance(settings, dict) and "name" in settings for settings in listed):
        raise Refusal(f"{file.name} must hold a condition or a list of them, each with a `name`.")
    names = [str(settings["name"]) for settings in listed]
    with transaction.atomic():
        for name, settings in zip(names, listed, strict=True):
            try:
                if names.count(name) > 1:
                    raise Refusal("Two conditions have this name.")
                save_condition(opened, parse_condition(settings), None, replace=replace)
            except Refusal as refusal:
                raise Refusal(f"{file.name}, condition {name}: {refusal}") from None
    stderr.print(f"{opened.slug} can now be run under: {', '.join(names)}.")


@commands.command()
def remove(study: StudyName, name: str) -> None:
    """Remove one of the study's own conditions that no run has used."""
    opened = open_study(study)
    from evaluations.runs.conditions.catalogue import remove_condition

    remove_condition(opened, name, None)
    stderr.print(f"Removed {name}.")
