"""The real benchmarks as shuffled tasks, whole or with other class shares."""

import argparse
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lrda import LRDA
from lrda.datasets import load_benchmark
from lrda.estimators.plain import plain_model

OFFICE = ["office31-resnet50", "office31-dinov2s"]
BENCHMARKS = ["surf", "mnist-usps", "coil20", "pie", *OFFICE, "reviews"]
SHIFTED = ["surf", "mnist-usps", "coil20", *OFFICE]

warnings.simplefilter("ignore", ConvergenceWarning)
benchmark = cache(load_benchmark)


class Task(NamedTuple):
    X_source: np.ndarray
    y_source: np.ndarray
    X_target: np.ndarray
    y_target: np.ndarray
    source: tuple = ()
    """The benchmark, folder and domain that the source is."""

    def fit(self, **parameters):
        return LRDA(**parameters).fit(self.X_source, self.y_source, X_target=self.X_target)

    def score(self, labels):
        return 100 * np.mean(labels == self.y_target)

    def source_only(self):
        model = _fitted(*self.source) if self.source else plain_model(self.X_source, self.y_source)
        return self.score(model.predict(self.X_target))

    def standardised(self):
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
        return self.score(model.fit(self.X_source, self.y_source).predict(self.X_target))


@cache
def _fitted(name, folder, domain):
    return plain_model(*benchmark(name, folder).domains[domain])


def origin_of(name):
    """The two feature sets of Office-31 share their images, so they are left out together."""
    return name.split("-")[0]


def whole(y, rng):
    return np.arange(len(y))


def partial(y, rng):
    """A random third of the classes."""
    classes = rng.permutation(np.unique(y))
    return np.flatnonzero(np.isin(y, classes[: max(1, round(len(classes) / 3))]))


def long_tail(y, rng):
    """The classes thinned geometrically, from all their rows to a tenth."""
    members = [rng.permutation(np.flatnonzero(y == c)) for c in rng.permutation(np.unique(y))]
    shares = np.geomspace(1, 0.1, len(members))
    kept = zip(members, shares, strict=True)
    return np.concatenate([rows[: max(1, round(share * len(rows)))] for rows, share in kept])


def tasks(name, folder, seed=0, keep=whole):
    data = benchmark(name, folder)
    for number, (source, target) in enumerate(data.tasks):
        rng = np.random.default_rng([seed, number])
        (X, y), (X_target, truth) = data.domains[source], data.domains[target]
        order, rows = rng.permutation(len(y)), rng.permutation(keep(truth, rng))
        yield Task(X[order], y[order], X_target[rows], truth[rows], (name, folder, source))


def run_parts(description, *parts, optional=()):
    """Run the functions that the command line names, or all the `parts`."""
    named = {part.__name__.replace("_", "-"): part for part in (*parts, *optional)}
    parser = argparse.ArgumentParser(description=description)
    usual = list(named)[: len(parts)]
    listed = f"{', '.join(named)} (by default {', '.join(usual)})"
    parser.add_argument("parts", nargs="*", metavar="PART", help=listed)
    parser.add_argument("--data", type=Path, help="the folder of the benchmarks")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - named.keys():
        parser.error(f"no part {unknown.pop()!r}; the parts are {', '.join(named)}")
    for name in arguments.parts or usual:
        named[name](arguments.data, range(arguments.seeds))
