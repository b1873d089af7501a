"""Each shallow method's mean accuracy beside the published one.

python benchmarks/shallow_accuracy.py --data FOLDER --results FOLDER [published] [defaults]

"published" uses the published settings, wherever a method has a published figure. "defaults" gives
each method, at its defaults, SURF features that are already row-summed and z-scored.
"""

import argparse
from dataclasses import replace

import numpy as np
from timing import print_table

from lrda import list_methods
from lrda.bench import run_bench
from lrda.bench.published import published_accuracy, published_variants
from lrda.datasets import load_benchmark
from lrda.numerics.shallow.preprocessing import preprocess

BENCHMARKS = ("surf", "mnist-usps", "coil20", "pie")


def cell(method, benchmark, **options):
    """Ours and the published mean, over the tasks that the latter covers."""
    tasks, mean = benchmark.tasks, published_accuracy(method, benchmark.name)
    if mean is None:
        figures = {task: published_accuracy(method, benchmark.name, task) for task in tasks}
        if not (tasks := [task for task in tasks if figures[task]]):
            return ""
        mean = np.mean([figures[task] for task in tasks])
    results = run_bench(benchmark, method, tasks=tasks, **options)
    return f"{np.mean([result.accuracy for result in results]):.1f} ({mean:.1f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["published", "defaults"])
    parser.add_argument("--data")
    parser.add_argument("--results")
    parser.add_argument("--any-code", action="store_true", help="accept results of older code")
    arguments = parser.parse_args()
    options = {"results": arguments.results, "check_code": not arguments.any_code}
    methods = list_methods("shallow")
    if "published" in arguments.parts:
        benchmarks = [load_benchmark(name, arguments.data) for name in BENCHMARKS]
        rows = (
            [method, *(cell(method, benchmark, **options) for benchmark in benchmarks)]
            for method in methods + published_variants()
        )
        print_table(["method", *BENCHMARKS], rows)
    if "defaults" in arguments.parts:
        surf = load_benchmark("surf", arguments.data)
        domains = {
            name: (preprocess("sum+zscore", X, X).source, y)
            for name, (X, y) in surf.domains.items()
        }
        scaled = replace(surf, domains=domains)
        rows = ([method, cell(method, scaled, published=False, **options)] for method in methods)
        print_table(["method", "surf, at the defaults"], rows)


if __name__ == "__main__":
    main()
