import sys
from typing import Annotated

import typer

from annotations.errors import Refusal
from ecgreview.cli.console import StudyName, open_study, stderr
from ecgreview.installation import prepare

app = typer.Typer()
study_commands = typer.Typer(no_args_is_help=True)
app.add_typer(study_commands, name="study", help="Create and list studies.")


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
