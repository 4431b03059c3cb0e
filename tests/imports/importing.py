"""Importing in tests, the way the command line does it."""

from pathlib import Path

from ecgreview.imports.entries import Options
from ecgreview.imports.local import import_path


def run_import(study, kind, path, **options):
    """The finished batch. `options` are the fields of `Options`."""
    options["tasks"] = tuple(options.get("tasks", ()))
    return import_path(study, kind, Path(path), Options(**options))


def statuses(batch):
    return {outcome.origin: outcome.status for outcome in batch.outcomes.all()}
