"""A table's source model: trees and a logistic regression, mixed by held-out error."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar

import numpy as np
import scipy  # It imports `optimize` on first use, which a prediction never makes.

from lrda.numerics.arrays import TINY, one_hot, softmax
from lrda.numerics.lrda.table.forest import (
    Grower,
    held_out_groups,
    held_out_values,
    importance_of,
    stored_trees,
)
from lrda.numerics.lrda.table.logistic import Logistic, fit_logistic
from lrda.numerics.lrda.table.trees import Trees
from lrda.numerics.lrda.vote import weighted_sum, without_negligible
from lrda.numerics.sampling import N_FOLDS
from lrda.records import record

_N_TREES = 72
_PRIOR_WEIGHTS = (0.4, 0.6)
"""Of a logistic regression and of trees."""
_CHOOSINESS = 6
"""Low, since the best model of the source is not always the one that best survives a shift."""
FLOOR = 0.01
_PRIOR_ROWS = 10
_CALIBRATED_ROWS = 30_000
_FAINT = 0.2


@record("lrda.table-source-model")
class SourceModel:
    members: list[Logistic | Trees]
    weights: list[float]
    classes: np.ndarray
    """The codes of the classes that the source has."""
    n_classes: int
    floor: float
    sharpness: float
    bias: np.ndarray
    shown: ClassVar[None] = None
    """Unlike a model of the user's, it takes the features."""

    def proba(self, features: np.ndarray) -> np.ndarray:
        mixed = sum(w * m.proba(features) for w, m in zip(self.weights, self.members, strict=True))
        proba = np.zeros((len(features), self.n_classes), np.float32)
        proba[:, self.classes] = softmax(self.sharpness * np.log(mixed + self.floor) + self.bias)
        return proba


@dataclass(frozen=True)
class SourceFit[Model]:
    model: Model
    held_out: np.ndarray
    """The probabilities of each source row, from members that did not see it or its like."""
    importance: np.ndarray
    folds: np.ndarray


def fit_source_model(
    features: np.ndarray, y: np.ndarray, n_classes: int, seed: int
) -> SourceFit[SourceModel]:
    """From shuffled rows."""
    classes, y = np.unique(y, return_inverse=True)
    groups = held_out_groups(features, y)
    truth, folds = one_hot(y, len(classes)), groups % N_FOLDS
    grower = Grower(features, y, groups, np.random.default_rng(seed))
    with ThreadPoolExecutor(1) as beside_the_trees:
        linear = beside_the_trees.submit(fit_logistic, features, y, folds)
        forests, linears = [grower.grown(_N_TREES)], [linear.result()]
    if (telling := grower.telling_columns(forests[0])) is not None:
        forests.append(grower.grown(_N_TREES // 2, telling))
        linears.append(fit_logistic(features, y, folds, telling))
    # A rare class is worth asking all the trees about at a lower probability.
    faint = np.minimum(2 * truth.mean(axis=0), _FAINT)
    members: list[Logistic | Trees] = []
    held_out = []
    for (logistic, of_logistic), trees in zip(linears, forests, strict=True):
        members += [logistic, stored_trees(trees, faint)]
        held_out += [of_logistic, held_out_values(trees, of_logistic)]
    errors = np.array([np.mean((each - truth) ** 2) for each in held_out])
    weights = np.exp(-_CHOOSINESS * (errors - errors.min()) / (truth.var(axis=0).mean() + TINY))
    weights = without_negligible(weights * (_PRIOR_WEIGHTS * len(forests))).tolist()
    floor = FLOOR / len(classes)
    log_proba = np.log(weighted_sum(weights, held_out) + floor)
    sharpness, bias = calibration(log_proba, truth)
    members = list(compress(members, weights))
    calibrated = np.zeros((len(y), n_classes))
    calibrated[:, classes] = softmax(sharpness * log_proba + bias)
    importance = np.reshape(weights, (-1, 2)).sum(axis=1) @ list(map(importance_of, forests))
    model = SourceModel(
        members, list(filter(None, weights)), classes, n_classes, floor, sharpness, bias
    )
    return SourceFit(model, calibrated, importance, folds)


def calibration(log_proba: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    """A power and a bias for each class, which a few rows move little from 1 and 0.

    The rows are shuffled.
    """
    log_proba, truth = log_proba[:_CALIBRATED_ROWS], truth[:_CALIBRATED_ROWS]

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        proba = softmax((1 + change[0]) * log_proba + change[1:])
        errors = proba - truth
        value = _PRIOR_ROWS * change @ change / 2 - np.vdot(truth, np.log(proba))
        return value, np.r_[np.vdot(errors, log_proba), errors.sum(axis=0)] + _PRIOR_ROWS * change

    change = scipy.optimize.minimize(
        loss, np.zeros(1 + truth.shape[1]), jac=True, method="L-BFGS-B"
    ).x
    return max(float(1 + change[0]), 0.0), change[1:]
