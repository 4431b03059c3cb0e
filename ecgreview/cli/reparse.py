import typer

from ecgreview.cli.console import StudyName, open_study, progress, stderr

app = typer.Typer()


@app.command()
def reparse(study: StudyName) -> None:
    """Read every stored reply again. No model is called, and what people resolved or graded stays."""
    opened = open_study(study)
    from evaluations.runs.rereading import Tally, parsed, reparse_batch

    tally, total = Tally(), parsed(opened).count()
    with progress("Parsing") as show:
        while further := reparse_batch(opened, None, tally):
            tally = further
            show(tally.read, total)
    stderr.print(str(tally))
