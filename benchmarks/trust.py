"""Fit the weights behind LRDA's confidences, and score each benchmark with it left out.

python benchmarks/trust.py --data FOLDER

Prints the scores, and the constants for `lrda/numerics/lrda/trust.py`.
"""

from collections import defaultdict
from itertools import product
from unittest import mock

import numpy as np
from scale import dense_domains
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from tables import table_tasks
from tasks import BENCHMARKS, SHIFTED, Task, benchmark, long_tail, partial, run_parts, tasks
from timing import print_table

from lrda.estimators import target_fit
from lrda.numerics.lrda import trust


def observe(task):
    """The signs of each target row, and whether its label is right."""
    with (
        mock.patch.object(target_fit, "label_target", wraps=target_fit.label_target) as spy,
        mock.patch("lrda.estimators.lrda.label_target", spy),
    ):
        model = task.fit()
    fit, _, sample = spy.call_args.args
    right = model.transduction_[sample.numbers] == task.y_target[sample.numbers]
    return trust.signs(fit.evidence, fit.adapter.context), right


def gather(folder):
    """By benchmark: its own tasks, which are scored, and variants that only help to fit."""
    scored, variants = defaultdict(list), defaultdict(list)
    for name in BENCHMARKS:
        scored[name] = [observe(task) for task in tasks(name, folder)]
        for keep in (partial, long_tail) if name in SHIFTED else ():
            variants[name] += [observe(task) for task in tasks(name, folder, keep=keep)]
        for X, y in list(benchmark(name, folder).domains.values())[:2]:
            first, second = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
            variants[name].append(observe(Task(X[first], y[first], X[second], y[second])))
    scored["tables"] = [observe(Task(*arrays)) for _, _, arrays in table_tasks(0)]
    # Wide Gaussian classes are easy for a linear classifier, yet their neighbourhoods are impure.
    for columns, classes in product((30, 150, 600), (2, 8, 40)):
        (X, y), (X_target, truth) = dense_domains(1200, columns, classes, np.random.default_rng(0))
        for noise in np.random.default_rng(1).normal(size=(2, 2, *X.shape)) * [
            [[[0.0]]],
            [[[1.7]]],
        ]:
            scored["Gaussian classes"].append(
                observe(Task(X + noise[0], y, X_target + noise[1], truth))
            )
    return scored, variants


def fit_weights(groups):
    """Each benchmark counts the same, and each of its tasks."""
    parts = [(signs[:500], right[:500], len(group)) for group in groups for signs, right in group]
    weights = np.concatenate([np.full(len(right), 100 / len(right) / n) for _, right, n in parts])
    signs, right = (np.concatenate([part[i] for part in parts]) for i in (0, 1))
    return (
        LogisticRegression(fit_intercept=False, max_iter=1000).fit(signs, right, weights).coef_[0]
    )


def calibration_error(chance, right):
    bins = np.minimum(chance * 10, 9).astype(int)
    return np.abs(np.bincount(bins, chance - right)).sum() / len(right)


def coverage(results, width):
    ranges = [trust.accuracy_range(chance.mean(), len(right), width) for chance, right in results]
    return np.mean(
        [
            low <= right.mean() <= high
            for (low, high), (_, right) in zip(ranges, results, strict=True)
        ]
    )


def fit_width(groups):
    widths = np.arange(0.01, 3, 0.01)
    return next(w for w in widths if np.mean([coverage(results, w) for results in groups]) >= 0.82)


def family(name):
    """The two feature sets of Office-31 share their images, so they are left out together."""
    return name.split("-")[0]


def left_out(folder, seeds):
    scored, variants = gather(folder)
    results = {}
    for name in scored:
        weights = fit_weights(
            [scored[other] + variants[other] for other in scored if family(other) != family(name)]
        )
        results[name] = [(expit(signs @ weights), right) for signs, right in scored[name]]
    rows = {}
    for name, own in results.items():
        width = fit_width([results[other] for other in results if family(other) != family(name)])
        errors = [
            (calibration_error(*pair), 100 * abs(pair[0].mean() - pair[1].mean())) for pair in own
        ]
        rows[name] = [*np.mean(errors, axis=0), 100 * coverage(own, width)]
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    header = [
        "left out",
        "calibration error",
        "estimate off by, points",
        "range holds the truth, %",
    ]
    print_table(
        header,
        [
            [name, f"{ece:.3f}", f"{off:.1f}", f"{held:.0f}"]
            for name, (ece, off, held) in rows.items()
        ],
    )
    print(
        "\nWEIGHTS =",
        fit_weights([scored[name] + variants[name] for name in scored]).round(3).tolist(),
    )
    print(f"RANGE_WIDTH = {fit_width(results.values()):.2f}")


if __name__ == "__main__":
    run_parts(__doc__, left_out)
