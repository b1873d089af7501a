"""How often the audit's 95% intervals hold, on made-up models: docs/labelling.md.

The plain sample beside them has equally many rows, and the exact hypergeometric interval.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom
from tasks import run_parts
from timing import print_table

from lrda.numerics.audit import LEVEL, Population
from lrda.numerics.error_audit import approximate_mean, estimate_median, estimate_share

N_ROWS, N_CHECKED, N_DRAWS = 5000, 100, 1000
HEADER = [
    *("model", "rows", "classes", "accuracy", "mean confidence"),
    *("accuracy: holds", "width", "plain", "shares: hold", "width", "plain"),
]


class Model(NamedTuple):
    population: Population
    truth: np.ndarray

    @property
    def is_right(self):
        return self.population.predicted == self.truth


def made_model(a, b, stated=lambda chance, rng: chance, n_rows=N_ROWS, n_classes=5):
    """Each row is right with a chance from a beta distribution. It states `stated(chance)`."""
    rng = np.random.default_rng(0)
    chance = 1 - (1 - 1 / n_classes) * rng.beta(b, a, n_rows)
    predicted = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.full(n_classes, 3)))
    other = (predicted + rng.integers(1, n_classes, n_rows)) % n_classes
    truth = np.where(rng.random(n_rows) < chance, predicted, other)
    return Model(Population(predicted, stated(chance, rng), n_classes), truth)


MADE = {
    "good": made_model(1.2, 0.17),
    "fair": made_model(0.8, 0.4),
    "bad": made_model(2, 3.5),
    "overconfident": made_model(2, 2, lambda chance, rng: 1 - (1 - chance) ** 4),
    "random confidences": made_model(4, 1, lambda chance, rng: rng.beta(1.2, 0.17, len(chance))),
    "sure when wrong": made_model(0.8, 0.4, lambda chance, rng: 1.2 - chance),
}


@cache
def plain_widths(n_rows, n_checked):
    """The expected width for each true count."""
    counts = np.arange(n_rows + 1)[:, None]
    chances = np.exp(hypergeom.logpmf(np.arange(n_checked + 1), n_rows, counts, n_checked))
    at_most = chances.cumsum(axis=1)
    stands = np.minimum(at_most, 1 - at_most + chances) > (1 - LEVEL) / 2
    return chances @ (stands.sum(axis=0) - 1) / n_rows


def score(estimates, counts, n_rows, n_checked):
    """How often the intervals hold, their mean width and the plain one's, in percent."""
    _, low, high = np.transpose(estimates)
    holds = (low <= counts / n_rows + 1e-12) & (counts / n_rows - 1e-12 <= high)
    plain = plain_widths(n_rows, n_checked)[counts]
    return [f"{100 * np.mean(values):.1f}" for values in (holds, high - low, plain)]


def measure(name, model):
    """Each draw is scored on its accuracy, and on the share of one class after another."""
    population, truth = model
    codes = np.arange(N_DRAWS) % population.n_classes
    accuracies, shares = [], []
    rng = np.random.default_rng(1)
    for code in codes:
        rows = population.draw(rng)[:N_CHECKED]
        accuracies.append(population.accuracy(rows, truth[rows]))
        shares.append(population.class_share(code, rows, truth[rows]))
    return [
        *(name, f"{len(truth):,}", population.n_classes),
        *(f"{100 * values.mean():.1f}" for values in (model.is_right, population.confidence)),
        *score(accuracies, model.is_right.sum(), len(truth), N_CHECKED),
        *score(shares, np.bincount(truth)[codes], len(truth), N_CHECKED),
    ]


def classes(folder, seeds):
    print_table(HEADER, (measure(name, model) for name, model in MADE.items()))


def numbers(folder, seeds):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=N_ROWS)
    populations = {
        "normal": normal,
        "heavy tails (t, 3 degrees)": rng.standard_t(3, N_ROWS),
        "1% of them 30 times as large": normal * np.where(np.arange(N_ROWS) % 100, 1, 30),
    }

    def held(errors):
        figures = [
            (estimate_median, np.median, np.abs(errors)),
            (estimate_share, np.mean, 1.0 * (np.abs(errors) < 1.645)),
            *((approximate_mean, np.mean, each) for each in (np.abs(errors), errors**2, errors)),
        ]
        draws = [rng.permutation(N_ROWS)[:N_CHECKED] for _ in range(N_DRAWS)]
        for estimate, exact, values in figures:
            _, low, high = np.array([estimate(values[rows], N_ROWS) for rows in draws]).T
            yield f"{np.mean((low <= exact(values)) & (exact(values) <= high)):.0%}"

    header = ["errors", "median error", "within intervals", "mean absolute error", "RMSE", "bias"]
    print_table(header, ([name, *held(errors)] for name, errors in populations.items()))


if __name__ == "__main__":
    run_parts(__doc__, classes, numbers)
