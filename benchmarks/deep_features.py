"""Accuracy of the deep methods on extracted features, beside the same network unadapted."""

import argparse

import numpy as np
from timing import print_table

from lrda import list_methods, make_method
from lrda.datasets import load_benchmark


def accuracies(name, benchmark, seed):
    for task in benchmark.tasks:
        (X, y), (X_target, y_target) = (benchmark.domains[domain] for domain in task)
        model = make_method(name, random_state=seed).fit(X, y, X_target=X_target)
        yield 100 * np.mean(model.transduction_ == y_target)


def rows(methods, benchmark, seed):
    baseline = None
    for name in dict.fromkeys(["source-only", *methods]):
        scores = list(accuracies(name, benchmark, seed))
        mean = np.mean(scores)
        baseline = mean if baseline is None else baseline
        yield [name, *(f"{score:.1f}" for score in [*scores, mean]), f"{mean - baseline:+.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of benchmark data")
    parser.add_argument("--benchmark", default="office31-resnet50")
    parser.add_argument("--method", nargs="+", default=list_methods("deep"))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    benchmark = load_benchmark(arguments.benchmark, arguments.data)
    tasks = [f"{source[0]}→{target[0]}".upper() for source, target in benchmark.tasks]
    print_table(
        ["method", *tasks, "mean", "gain"], rows(arguments.method, benchmark, arguments.seed)
    )


if __name__ == "__main__":
    main()
