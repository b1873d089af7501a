"""Multinomial logistic regression, cross-fitted: the folds' mean is the model."""

import numpy as np
import scipy  # It imports `optimize` on first use, which a prediction never makes.

from lrda.numerics.arrays import one_hot, softmax
from lrda.numerics.sampling import N_FOLDS, sample_keeping_classes
from lrda.records import record

_PENALTY = 7.0
_MOST_STEPS = 30
_MOST_ROWS, _ROWS_A_CLASS = 20_000, 1000
"""More of the shuffled rows would hardly move a linear model."""


@record("lrda.logistic")
class Logistic:
    weights: np.ndarray
    bias: np.ndarray

    def proba(self, features: np.ndarray) -> np.ndarray:
        return softmax(features @ self.weights + self.bias)


def fit_logistic(
    features: np.ndarray,
    y: np.ndarray,
    folds: np.ndarray,
    columns: np.ndarray | slice = slice(None),
) -> tuple[Logistic, np.ndarray]:
    """The model of these `columns`, and each row's probabilities from the fold that left it out.

    All folds are one optimisation, and unlike in scikit-learn a class may be absent from one.
    """
    n_classes, used = y.max() + 1, features[:, columns]
    kept = sample_keeping_classes(y, _MOST_ROWS, _ROWS_A_CLASS)
    centre = used.mean(axis=0, dtype=float)
    # A kept row stands for its share of its class.
    stands_for = (np.bincount(y) / np.bincount(y[kept]))[y[kept]]
    slopes, bias = _fit_folds(used[kept] - centre, y[kept], folds[kept], stands_for)
    bias = bias - centre @ slopes
    held_out = np.empty((len(y), n_classes))
    for fold, own in enumerate(folds == np.arange(N_FOLDS)[:, None]):
        held_out[own] = softmax(used[own] @ slopes[fold] + bias[fold])
    weights = np.zeros((features.shape[1], n_classes), np.float32)
    weights[columns] = slopes.mean(axis=0)
    return Logistic(weights, bias.mean(axis=0).astype(np.float32)), held_out


def _fit_folds(
    centred: np.ndarray, y: np.ndarray, folds: np.ndarray, row_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (folds, columns, classes) and biases (folds, classes), each without its own fold."""
    n_classes, rows = y.max() + 1, np.column_stack([centred, np.ones(len(y))])
    penalties = np.r_[np.full(centred.shape[1], _PENALTY), 0.1] / row_weights.mean()
    # In the basis where the penalised scatter is about the identity, few steps are needed.
    basis, turned = _conditioning(rows, penalties)
    penalised = basis.T @ (penalties[:, None] * basis)
    counts = (folds != np.arange(N_FOLDS)[:, None]) * row_weights / row_weights.mean()
    class_sums = np.concatenate([one_hot(y, n_classes).T * each @ turned for each in counts])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(N_FOLDS * n_classes, -1)
        logits = (weights @ turned.T).reshape(N_FOLDS, n_classes, -1)
        largest = logits.max(axis=1)
        logits -= largest[:, None]
        odds = np.exp(logits, out=logits)
        totals, pull = odds.sum(axis=1), weights @ penalised
        odds *= (counts / totals)[:, None]
        value = np.vdot(counts, np.log(totals) + largest) + np.vdot(weights, pull / 2 - class_sums)
        return value, (odds.reshape(len(weights), -1) @ turned - class_sums + pull).ravel()

    start = np.zeros(N_FOLDS * n_classes * basis.shape[1])
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-5}
    found = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    weights = basis @ found.reshape(N_FOLDS, n_classes, -1).mT
    return weights[:, :-1], weights[:, -1]


def _conditioning(rows: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis of the rows' span, and the rows in it. It works on the shorter side."""
    is_tall = len(rows) >= rows.shape[1]
    scatter = (rows.T @ rows if is_tall else rows @ rows.T) / 10
    scatter[np.diag_indices_from(scatter)] += penalties if is_tall else penalties.max()
    whitening = np.linalg.inv(np.linalg.cholesky(scatter)).T
    basis = whitening if is_tall else rows.T @ (whitening @ whitening.T) / 10**0.5
    return basis, rows @ basis
