"""How well `lrda compare` chooses, and how often it cannot tell: docs/compare.md."""

import warnings
from itertools import islice

import numpy as np
from suites import families
from tasks import run_parts, tasks
from timing import print_table

from lrda.compare import compare_methods
from lrda.compare.ranking import RESOLUTION, leads, unresolved

BENCHMARKS = ["surf", "mnist-usps", "coil20", "pie", "office31-dinov2s", "reviews"]
MOST_ROWS = 1500
# The families, and how many tasks of each.
GROUPS = {
    "real shifts": (families.CORE, 2),
    "further tables": (families.FURTHER, 1),
    "benchmarks": (BENCHMARKS, 1),
    "held back": (families.HELD_BACK, 1),
}


def tasks_of(family, folder):
    if family in BENCHMARKS:
        return (task[:4] for task in tasks(family, folder))
    return (shift[2:] for shift in families.shifts(family, folder))


def cut(X, y):
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_ROWS])
    return getattr(X, "iloc", X)[rows], y[rows]


def compared(task, n_labels):
    """Each list has one value a method, in the order of the ranking."""
    (X, y), (X_target, truth) = cut(*task[:2]), cut(*task[2:])
    is_given = np.random.default_rng(1).permutation(len(truth)) < min(n_labels, len(truth) // 2)
    comparison = compare_methods(
        X,
        y,
        X_target=X_target,
        y_target=np.where(is_given, truth, None),
        true_labels=np.where(is_given, None, truth),
    )
    ranking = comparison.ranking
    return {
        "methods": [entry.method.replace("plain", "forest") for entry in ranking],
        "agreement": [entry.agreement for entry in ranking],
        "coherence": [entry.coherence for entry in ranking],
        "accuracy": [100 * entry.accuracy for entry in ranking],
        "contends": [entry.method in comparison.contenders for entry in ranking],
        "n_rows": len(truth),
    }


def outcomes(groups, folder, n_labels):
    for group, (names, n_tasks) in groups.items():
        for family in names:
            for task in islice(tasks_of(family, folder), n_tasks):
                with warnings.catch_warnings(action="ignore"):
                    found = {
                        name: np.array(each) for name, each in compared(task, n_labels).items()
                    }
                found["leads"] = leads(found["agreement"], found["coherence"])
                yield found | {"group": group, "origin": families.origin(family)}


def resolution(results):
    """The least lead beyond which the leader is at least as accurate in 95% of the pairs."""
    gaps = np.concatenate([each["leads"].ravel() for each in results])
    gains = np.concatenate(
        [np.subtract.outer(each["accuracy"], each["accuracy"]).ravel() for each in results]
    )
    tried = np.arange(1, 101) / 100
    return next((gap for gap in tried if np.mean(gains[gaps > gap] >= 0) >= 0.95), np.inf)


def figures(result):
    accuracy, contends = result["accuracy"], result["contends"]
    lost = dict(zip(result["methods"], accuracy.max() - accuracy, strict=True))
    first = result["methods"][0]
    return {
        "first in the ranking": lost[first],
        "lrda unless ruled out": lost["lrda" if "lrda" in result["methods"][contends] else first],
        "always lrda": lost["lrda"],
        "always the forest": lost["forest"],
        "at random": np.mean(list(lost.values())),
        "cannot tell, %": 100 * (contends.sum() > 1),
        "contenders": contends.sum(),
        "one within a point of the best, %": 100 * (accuracy[contends].max() >= accuracy.max() - 1),
    }


def print_groups(results):
    rows = []
    for group in dict.fromkeys(each["group"] for each in results):
        own = [list(figures(each).values()) for each in results if each["group"] == group]
        rows.append([f"{group} ({len(own)})", *(f"{mean:.1f}" for mean in np.mean(own, axis=0))])
    print_table(["tasks", *figures(results[0])], rows)


def unlabelled(folder, seeds):
    results = list(outcomes(GROUPS, folder, 0))
    seen = [each for each in results if each["group"] != "held back"]
    print(f"Resolution: {resolution(seen)} found, {RESOLUTION} in use.")
    for result in results:  # Each is judged by the resolution that the other families give.
        gap = resolution([each for each in seen if each["origin"] != result["origin"]])
        result["contends"] = unresolved(result["leads"], result["n_rows"], gap)
    print_groups(results)


def labelled(folder, seeds):
    print_groups(list(outcomes({"real shifts, 50 labels": (families.CORE, 1)}, folder, 50)))


if __name__ == "__main__":
    run_parts(__doc__, unlabelled, labelled)
