"""`python -m benchmarks [NAME]...` prints figures, writes benchmarks/out/NAME.json, and fails if a target is missed."""

import json
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.figures import Figure

FOLDER = Path(__file__).parent


def main(names: list[str]) -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in FOLDER.glob("bench_*.py"))
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"There is no benchmark '{unknown[0]}'. The benchmarks are: {', '.join(known)}.")
    (FOLDER / "out").mkdir(exist_ok=True)
    met = True
    for name in names or known:
        figures: list[Figure] = import_module(f"benchmarks.bench_{name}").run()
        for figure in figures:
            verdict = f"  (target {figure.target}: {'met' if figure.met else 'MISSED'})" if figure.target else ""
            print(f"{name}: {figure.name}: {figure.value:,.2f} {figure.unit}{verdict}")
            met &= figure.met
        (FOLDER / "out" / f"{name}.json").write_text(json.dumps([asdict(figure) for figure in figures], indent=2))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
