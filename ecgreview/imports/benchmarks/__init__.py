"""Public benchmarks, imported with their labels as references. See docs/reference/benchmarks.md."""

import re

from annotations.errors import Refusal
from ecgreview.imports.benchmarks import challenge, code, ecgbench, ecgqa, ptbxl
from ecgreview.imports.benchmarks.benchmark import Benchmark
from ecgreview.imports.benchmarks.ecgbench_questions import SUBSETS
from ecgreview.imports.entries import Upload

# ECG-QA asks about PTB-XL's cases, so it follows it.
_FINDERS = (ptbxl.find, ecgqa.find, challenge.find, code.find_code15, code.find_code_test, ecgbench.find)
_BENCHMARK_FILE = re.compile(
    rf"(?:.*/)?(?:ptbxl_database\.csv|(?:{'|'.join(SUBSETS)})(?:-no-cot)?(?:\.json|/test-[^/]*\.parquet))"
)


def recognise(upload: Upload) -> Benchmark | None:
    data_sets = [data_set for find in _FINDERS for data_set in find(upload)]
    for name in filter(_BENCHMARK_FILE.fullmatch, upload.files):
        # Or its ECGs would be imported as loose files, without their labels.
        if not any(name in data_set.files for data_set in data_sets):
            raise Refusal(
                f"{name} is named like a benchmark's file but is empty or altered; copy it again or remove it."
            )
    return Benchmark(data_sets) if data_sets else None
