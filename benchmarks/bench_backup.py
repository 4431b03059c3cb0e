"""`ecgreview backup` and `restore` on SQLite, for the results benchmark's study, with a file for each case.

`python -m benchmarks.bench_backup CASES` fills a scratch home.
"""

import sys
from random import Random

from benchmarks import results_study
from benchmarks.browser import filled_home
from benchmarks.command import measure
from benchmarks.figures import Figure
from ecgreview.backup.archive import opened
from ecgreview.installation import prepare

CASES = 2_263
_FILE_BYTES = 60_000  # As a stored recording of ten seconds.


def run() -> list[Figure]:
    with filled_home("benchmarks.bench_backup", CASES) as home:
        path = home / "backup.zip"
        steps = {"backup": measure(home, ["backup", str(path)])}
        steps["restore"] = measure(home / "restored", ["restore", str(path)])
        with opened(path) as archive:
            rows = sum(table.rows for table in archive.manifest.tables.values())
        figures = [Figure("rows", rows, "rows"), Figure("size", path.stat().st_size / 1e6, "MB")]
    for name, step in steps.items():
        figures.append(Figure(name, step.seconds, "s"))
        if step.peak_mb:
            figures.append(Figure(f"peak memory, {name}", step.peak_mb, "MB"))
    return figures


def fill(size: int) -> None:
    from annotations.cases import storage
    from annotations.cases.models import Attachment

    results_study.fill(size)
    chance = Random(0)
    hashes = [storage.put(chance.randbytes(_FILE_BYTES)) for _ in range(size)]
    Attachment.objects.bulk_create(Attachment(sha256, Attachment.Kind.SIGNAL) for sha256 in hashes)


if __name__ == "__main__":
    prepare()
    fill(int(sys.argv[1]))
