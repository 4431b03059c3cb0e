"""Writes the long cases out as the tables of a large study: `python -m benchmarks.long_tables FOLDER ITEMS`."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from benchmarks.long_cases import long_case

# The first case has the most key points and comes twice in a round, which gives 13.8 verdicts a reply.
_ROUND = 6


def write_tables(folder: Path, items: int) -> None:
    """Every text ends in its case's id, so that no two are alike and no cache can flatter a figure."""
    cases = {f"case-{n}": long_case(n % _ROUND) for n in range(items)}
    _write(
        folder / "cases.csv",
        ("case_id", "task", "context", "question", "simulated"),
        ((key, case.task, f"{case.record} ({key})", case.question, "true") for key, case in cases.items()),
    )
    points = {
        key: [asdict(point) | {"text": f"{point.text} ({key})"} for point in case.key_points]
        for key, case in cases.items()
    }
    _write(
        folder / "references.csv",
        ("case_id", "task", "answer", "key_points"),
        ((key, case.task, case.answer, json.dumps(points[key], ensure_ascii=False)) for key, case in cases.items()),
    )
    replies = [(key, case.task, reply) for key, case in cases.items() for reply in case.replies]
    _write(
        folder / "responses.csv",
        ("case_id", "task", "model", "text"),
        ((key, task, reply.model, f"{reply.text} ({key})") for key, task, reply in replies),
    )
    _write(
        folder / "grades.csv",
        ("case_id", "task", "model", "grader", "holistic", "harm", "key_point", "verdict", "quote"),
        (
            (key, task, reply.model, "model-labelled", reply.holistic, reply.harm, point["text"], verdict, quote)
            for key, task, reply in replies
            for point, verdict, said in zip(points[key], reply.verdicts, reply.quotes, strict=True)
            for quote in [said and f"{said} ({key})"]
        ),
    )


def _write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(columns)
        table.writerows(rows)


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]), int(sys.argv[2]))
