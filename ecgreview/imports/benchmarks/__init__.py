"""Public benchmarks, imported with their labels as references. See docs/benchmarks.md."""

from ecgreview.imports.benchmarks import challenge, ptbxl
from ecgreview.imports.benchmarks.benchmark import Benchmark
from ecgreview.imports.entries import Upload

__all__ = ["Benchmark", "recognise"]

_FINDERS = (ptbxl.find, challenge.find)


def recognise(upload: Upload) -> Benchmark | None:
    data_sets = [data_set for find in _FINDERS for data_set in find(upload)]
    return Benchmark(data_sets) if data_sets else None
