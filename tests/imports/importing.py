"""Importing in tests, the way the command line does it."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from PIL import Image

from ecgreview.imports.entries import ImportOptions
from ecgreview.imports.pipeline import import_path
from tests.ecg.writers import TWELVE, matrix, saved


def run_import(study, kind, path, **options):
    """The finished batch. `options` are the fields of `ImportOptions`."""
    options["tasks"] = tuple(options.get("tasks", ()))
    return import_path(study, kind, Path(path), ImportOptions(**options))


def statuses(batch):
    return {outcome.origin: outcome.status for outcome in batch.outcomes.all()}


def reasons(batch):
    return [outcome.reason for outcome in batch.outcomes.filter(status="rejected")]


def keys(study):
    return sorted(study.cases.values_list("key", flat=True))


def ecg(path, n=1000, patient=""):
    """A WFDB record of `n` samples, which makes it differ from those of other lengths. Returns its header."""
    saved(path.with_suffix(".dat"), matrix(n=n).astype("<i2").tobytes())
    signals = "".join(f"{path.stem}.dat 16 1000/mV 16 0 0 0 0 {lead}\n" for lead in TWELVE)
    comment = f"# Patient ID: {patient}\n" if patient else ""
    return saved(path.with_suffix(".hea"), f"{path.stem} 12 500 {n}\n{signals}{comment}")


def picture(path, *shades):
    """A page for each shade of grey."""
    first, *others = (Image.new("L", (60, 40), shade) for shade in shades or [200])
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, **({"save_all": True, "append_images": others} if others else {}))
    return path


def zipped(path, members):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def stored_files():
    return [path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()]
