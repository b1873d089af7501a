"""How much accuracy the first choice of `lrda compare` loses to the best method that it ran.

python benchmarks/compare_ranking.py --data FOLDER --keep FOLDER [BENCHMARK]...

--keep holds each method's probabilities, in a subfolder a method, so that ranking rules can be
studied without refitting. Delete a method's subfolder when it has changed.
"""

import argparse
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import print_table

from lrda.bench.trials import plan_trials
from lrda.compare import DEFAULT_METHODS
from lrda.compare.ranking import agreement, coherence, ranking_scores, target_neighborhoods
from lrda.datasets import load_benchmark

BENCHMARKS = [
    "surf",
    "mnist-usps",
    "coil20",
    "pie",
    "office31-resnet50",
    "office31-dinov2s",
    "reviews",
]
RULES = list(product(np.linspace(0, 1, 5), (0, 0.01, 0.02, 0.04, 0.08)))


class Outcome(NamedTuple):
    """One task. The arrays have one value a method."""

    benchmark: str
    accuracy: np.ndarray
    agreement: np.ndarray
    coherence: np.ndarray
    lost_without_lrda: float
    """By the first choice among the other methods, had LRDA not run."""


def codes_of(trial, keep):
    file = keep / trial.method / f"{trial.benchmark.name}-{'-'.join(trial.task)}.npy"
    if not file.exists():
        X, y, X_target, _ = trial.rows()
        proba = trial.model().fit(X, y, X_target=X_target).transduction_proba_
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, proba.astype(np.float32))
    return np.load(file).argmax(axis=1)


def outcomes(name, data, keep):
    benchmark = load_benchmark(name, data)
    for task in benchmark.tasks:
        trials = plan_trials(benchmark, DEFAULT_METHODS, published=False, tasks=[task])
        codes = np.array([codes_of(trial, keep) for trial in trials])
        X, y, X_target, truth = trials[0].rows()
        classes, y = np.unique(y, return_inverse=True)
        accuracy = 100 * np.mean(classes[codes] == truth, axis=1)
        coherences = coherence(codes, target_neighborhoods(X, y, X_target))
        first_rival = ranking_scores(agreement(codes[1:]), coherences[1:], False).argmax()
        lost = accuracy[1:].max() - accuracy[1:][first_rival]
        yield Outcome(name, accuracy, agreement(codes), coherences, lost)


def losses(tasks, *rule):
    """Points lost on each task by the first choice."""
    is_lrda = np.array(DEFAULT_METHODS) == "lrda"
    lost = []
    for task in tasks:
        scores = ranking_scores(task.agreement, task.coherence, is_lrda, *rule)
        lost.append(task.accuracy.max() - task.accuracy[scores.argmax()])
    return np.array(lost)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="*", default=BENCHMARKS)
    parser.add_argument("--data")
    parser.add_argument("--keep", type=Path, required=True)
    arguments = parser.parse_args()
    tasks = [
        task
        for name in arguments.benchmarks
        for task in outcomes(name, arguments.data, arguments.keep)
    ]
    names = np.array([task.benchmark for task in tasks])
    accuracy = np.array([task.accuracy for task in tasks])
    by_rule = np.array([losses(tasks, *rule) for rule in RULES])
    # Each benchmark is scored under the rule that does best on the others.
    left_out = [
        by_rule[by_rule[:, names != name].mean(axis=1).argmin(), i] for i, name in enumerate(names)
    ]
    columns = {
        "first choice": losses(tasks),
        "constants chosen on the other benchmarks": np.array(left_out),
        "agreement alone": losses(tasks, 0, 0),
        "coherence alone": losses(tasks, 1, 0),
        "always LRDA": accuracy.max(axis=1) - accuracy[:, 0],
        "at random": accuracy.max(axis=1) - accuracy.mean(axis=1),
        "first choice, LRDA left out": np.array([task.lost_without_lrda for task in tasks]),
    }
    groups = {name: names == name for name in arguments.benchmarks} | {
        f"all {len(tasks)} tasks": slice(None)
    }
    for header, figures in (columns, list(columns.values())), (DEFAULT_METHODS, accuracy.T):
        rows = ([name, *(f"{v[at].mean():.1f}" for v in figures)] for name, at in groups.items())
        print_table(["", *header], rows)


if __name__ == "__main__":
    main()
