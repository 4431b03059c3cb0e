"""`ecgreview import` on simulated data: records in PTB-XL's layout, and long replies with their verdicts.

The larger run of records needs 6 GB of temporary disk space.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from annotations.ecg.recording import STANDARD_LEADS
from annotations.ecg.synthetic import Traits, generate
from benchmarks import long_cases
from benchmarks.command import measure
from benchmarks.figures import Figure, at_least, at_most
from benchmarks.long_tables import write_tables

SIZES = (2_000, 20_000)
LONG_ITEMS = 2_263
TASKS = ("ptbxl-super", "ptbxl-sub", "ptbxl-form", "ptbxl-rhythm", "ptbxl-report")

_STATEMENTS = ("{'NORM': 100.0, 'SR': 0.0}", "{'IMI': 50.0, 'ABQRS': 0.0, 'SR': 0.0}", "{'NDT': 100.0, 'AFIB': 0.0}")
_HEARTS = 50


def run() -> list[Figure]:
    return [*_records(), *_long_replies()]


def _long_replies() -> list[Figure]:
    figures = []
    with tempfile.TemporaryDirectory(prefix="ecgreview-bench-") as scratch:
        folder, home = Path(scratch), Path(scratch, "home")
        write_tables(folder, LONG_ITEMS)
        measure(home, ["study", "create", "bench", "--template", str(long_cases.FOLDER / "study.yaml")])
        for kind in ("cases", "references"):
            measure(home, ["import", kind, "bench", str(folder / f"{kind}.csv")])
        for kind, name, target in (
            ("responses", "15,841 long replies", 25.5),
            ("grades", "their 219,000 verdicts", 44),
        ):
            done = measure(home, ["import", kind, "bench", str(folder / f"{kind}.csv")])
            if " 15,841 created" not in done.said:
                sys.exit(f"The import did not go as it should:\n{done.said}")
            figures.append(at_most(name, done.cpu_seconds or done.seconds, "s of CPU", target))
    return figures


def _records() -> list[Figure]:
    figures, peaks = [], []
    for size in SIZES:
        with tempfile.TemporaryDirectory(prefix="ecgreview-bench-") as scratch:
            write_records(Path(scratch, "ptbxl"), size)
            seconds, peak_mb = _import(Path(scratch), size)
        figures.append(at_least(f"speed, {size:,} records", size / seconds, "records/s", 75))
        if peak_mb:
            figures.append(Figure(f"peak memory, {size:,} records", peak_mb, "MB"))
            peaks.append(peak_mb)
    if peaks:
        figures.append(at_most("growth of peak memory", peaks[-1] / peaks[0], "times", 1.25))
    return figures


def write_records(folder: Path, count: int) -> None:
    """No two are alike: each is one of a few hearts, started at another sample."""
    recordings = (generate(Traits(rate_bpm=50 + seed), seed) for seed in range(_HEARTS))
    hearts = [np.rint(np.column_stack(list(one.leads.values())) * 1000).astype("<i2") for one in recordings]
    folder.mkdir()
    with (folder / "ptbxl_database.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(
            ["ecg_id", "patient_id", "age", "sex", "report", "scp_codes", "strat_fold", "filename_lr", "filename_hr"]
        )
        for n in range(1, count + 1):
            counts = np.roll(hearts[n % _HEARTS], n // _HEARTS, axis=0)
            low = _write_record(folder, f"records100/{n // 1000 * 1000:05}/{n:05}_lr", counts[::5], 100)
            high = _write_record(folder, f"records500/{n // 1000 * 1000:05}/{n:05}_hr", counts, 500)
            table.writerow([n, f"{n}.0", 20 + n % 60, n % 2, "simulated", _STATEMENTS[n % 3], n % 10 + 1, low, high])


def _write_record(folder: Path, name: str, counts: NDArray[np.int16], rate_hz: int) -> str:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".dat").write_bytes(counts.tobytes())
    signals = "".join(f"{path.name}.dat 16 1000.0(0)/mV 16 0 0 0 0 {lead.upper()}\n" for lead in STANDARD_LEADS)
    path.with_suffix(".hea").write_text(f"{path.name} 12 {rate_hz} {len(counts)}\n{signals}")
    return name


def _import(scratch: Path, size: int) -> tuple[float, float | None]:
    """The seconds that the whole command took, and its peak memory in MB where the system reports it."""
    home, tasks = scratch / "home", [f"--task={task}" for task in TASKS]
    measure(home, ["study", "create", "bench"])
    seconds, peak_mb, said, _ = measure(home, ["import", "cases", "bench", str(scratch / "ptbxl"), *tasks])
    if f" {size:,} created" not in said or "Warning" in said:
        sys.exit(f"The import did not go as it should:\n{said}")
    return seconds, peak_mb
