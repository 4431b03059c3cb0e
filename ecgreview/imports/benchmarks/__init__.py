"""Public benchmarks, imported with their labels as references. See docs/benchmarks.md."""

from ecgreview.imports.benchmarks import challenge, code15, codetest, ecgbench, ecgqa, ptbxl
from ecgreview.imports.benchmarks.benchmark import Benchmark
from ecgreview.imports.entries import Upload

__all__ = ["Benchmark", "recognise"]

# ECG-QA asks about PTB-XL's cases, so it follows it.
_FINDERS = (ptbxl.find, ecgqa.find, challenge.find, code15.find, codetest.find, ecgbench.find)


def recognise(upload: Upload) -> Benchmark | None:
    data_sets = [data_set for find in _FINDERS for data_set in find(upload)]
    return Benchmark(data_sets) if data_sets else None
