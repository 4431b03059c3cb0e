"""`ecgreview` run in the test's own process and on its database, which saves the seconds that a new process takes."""

import csv
import io
import signal
import sys
from types import SimpleNamespace

import pytest

from annotations.work import workers
from ecgreview import installation
from ecgreview.cli.main import main

QUESTIONS = """
name: Questions
tasks:
  - {slug: ask, prompt: Answer., fields: [{slug: answer, kind: choice, options: [yes, no]}]}
"""


class Commands:
    """It can stand in for an `Installation`."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    def run(self, *arguments, status=0, **environment):
        self._capsys.readouterr()
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:  # noqa: PT012
                patch.setattr(installation, "start", lambda: None)  # Django has been started.
                patch.setattr(sys, "argv", ["ecgreview", *map(str, arguments)])
                for name, value in environment.items():
                    patch.setenv(name, value)
                main()
        finally:
            signal.signal(signal.SIGTERM, on_termination)
            workers.stopping.clear()
        stdout, stderr = self._capsys.readouterr()
        assert ended.value.code == status, stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    def table(self, study, name):
        return list(csv.DictReader(io.StringIO(self.run("export", study, name).stdout)))


def add_model(site, url, *options):
    site.run("model", "add", "m", "--provider", "openai-compatible", "--model-id", "m", "--base-url", url, *options)


def text_study(site, n_cases):
    (site.folder / "study.yaml").write_text(QUESTIONS)
    (site.folder / "cases.csv").write_text("case_id,context\n" + "".join(f"c{n},Case {n}.\n" for n in range(n_cases)))
    site.run("study", "create", "s", "--template", site.folder / "study.yaml")
    site.run("import", "cases", "s", site.folder / "cases.csv")
