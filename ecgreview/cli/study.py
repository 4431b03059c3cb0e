import sys
from pathlib import Path
from typing import Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, stderr
from ecgreview.installation import prepare

app = typer.Typer()
study_commands = typer.Typer(no_args_is_help=True)
app.add_typer(study_commands, name="study", help="Create and list studies.")
condition_commands = typer.Typer(no_args_is_help=True)
app.add_typer(
    condition_commands, name="condition", help="List and declare the conditions that a study runs models under."
)


@study_commands.command()
def create(
    study: StudyName,
    template: Annotated[str, typer.Option(help="A built-in template's name, or a YAML file.")] = "ecg-report",
    lead: Annotated[str | None, typer.Option(metavar="EMAIL", help="The account that is to lead it.")] = None,
) -> None:
    """Create a study. One without a lead can be taken on by a site administrator in the browser."""
    prepare()
    from annotations.accounts.models import User
    from annotations.studies.design import create_study
    from annotations.studies.templates import load_template

    user = User.objects.filter(email__iexact=lead).first() if lead else None
    if lead and not user:
        raise Refusal(f"There is no account with the address {lead}.")
    created = create_study(study, load_template(template), user)
    stderr.print(f"Created {created.slug}, with the tasks: {', '.join(task.slug for task in created.tasks.all())}.")


@study_commands.command("template")
def print_template(study: StudyName) -> None:
    """Print a study's design as a template, without its cases or answers."""
    opened = open_study(study)
    from annotations.studies.design import definition_of
    from annotations.studies.templates import to_yaml

    sys.stdout.buffer.write(to_yaml(definition_of(opened)).encode())


@study_commands.command("list")
def list_studies() -> None:
    """Print each study's short name and name."""
    prepare()
    from annotations.studies.models import Study

    for study in Study.objects.order_by("slug"):
        print(f"{study.slug}\t{study.name}")


@condition_commands.command("list")
def list_conditions(study: StudyName) -> None:
    """Print each condition's name and what it changes."""
    opened = open_study(study)
    from evaluations.runs.conditions.catalogue import conditions_of

    lines = (f"{name}\t{' '.join(condition.summary.split())}\n" for name, condition in conditions_of(opened).items())
    sys.stdout.buffer.write("".join(lines).encode())


@condition_commands.command()
def show(study: StudyName, name: str) -> None:
    """Print a condition as YAML, to keep or to start another from."""
    opened = open_study(study)
    import yaml

    from evaluations.runs.conditions.catalogue import find_condition

    settings = {"name": name} | find_condition(opened, name).model_dump(mode="json", exclude_defaults=True)
    sys.stdout.buffer.write(yaml.safe_dump(settings, allow_unicode=True, sort_keys=False).encode())


@condition_commands.command()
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


@condition_commands.command()
def remove(study: StudyName, name: str) -> None:
    """Remove one of the study's own conditions that no run has used."""
    opened = open_study(study)
    from evaluations.runs.conditions.catalogue import remove_condition

    remove_condition(opened, name, None)
    stderr.print(f"Removed {name}.")
