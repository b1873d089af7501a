"""The field's benchmarks, read from a folder or downloaded once."""

from lrda.datasets.benchmark import Benchmark, list_benchmarks, load_benchmark

__all__ = ["Benchmark", "list_benchmarks", "load_benchmark"]
