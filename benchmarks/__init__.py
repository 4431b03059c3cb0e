"""Measurements of speed and memory. Each module named `bench_NAME` has a function `run` that returns its figures."""
