"""`ecgreview probe` on 21,000 simulated cases with 768 correlated features and 23 labels, at 1%, 10% and 100%.

The cases have no ECGs, so there is no random encoder to fit as well.
"""

import csv
import io
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.command import environment_for, measure
from benchmarks.figures import Figure, at_least, at_most


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="ecgreview-bench-") as scratch:
        home, table = Path(scratch, "home"), Path(scratch, "encoders.csv")
        subprocess.run([sys.executable, "-m", "benchmarks.encoders_study"], env=environment_for(home), check=True)
        probing = measure(home, ["probe", "bench", "--encoder", "simulated", "--draws", "1"])
        scoring = measure(home, ["export", "bench", "encoders", "-o", str(table)])
        rows = csv.DictReader(io.StringIO(table.read_text("utf-8")))
        macro = {row["condition"]: row["value"] for row in rows if (row["label"], row["metric"]) == ("", "auroc")}
    figures = [
        at_most("probe and scores", probing.seconds + scoring.seconds, "s", 120),
        Figure("of which the scores, with intervals", scoring.seconds, "s"),
        at_least("macro AUROC at 100%", float(macro["100%"]), "", 0.8),
    ]
    if probing.peak_mb and scoring.peak_mb:
        figures.append(at_most("peak memory", max(probing.peak_mb, scoring.peak_mb), "MB", 1000))
    return figures
