"""Ridge regressions whose penalty is chosen by leave-one-out error."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.arrays import TINY
from lrda.records import record

_PENALTIES = np.geomspace(1e-7, 100, 19)
"""In multiples of a column's mean sum of squares."""
_AS_GOOD = 1.02
"""Of penalties that are about as good, the largest best survives a shift."""
_ENOUGH_ROWS, _ROWS_A_COLUMN = 20_000, 200


@record("lrda.regression.ridge")
class Ridge:
    weights: np.ndarray
    bias: float

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.weights + self.bias


def fit_ridge(rows: np.ndarray, y: np.ndarray) -> Ridge:
    """It works on the shorter side of `rows`."""
    centre, mean = rows.mean(axis=0), y.mean()
    rows, y = rows - centre, y - mean
    is_tall = len(rows) >= rows.shape[1]
    squares, axes = np.linalg.eigh(rows.T @ rows if is_tall else rows @ rows.T)
    kept = squares > TINY * max(squares[-1], 1)
    squares = squares[kept]
    scores = rows @ axes[:, kept] / squares**0.5 if is_tall else axes[:, kept]
    penalties, along = _PENALTIES * squares.sum() / rows.shape[1], y @ scores
    fitted = squares[:, None] / (squares[:, None] + penalties)
    own_part = 1 / len(y) + scores**2 @ fitted
    left_out = (y[:, None] - scores @ (fitted * along[:, None])) / np.maximum(1 - own_part, TINY)
    errors = np.mean(left_out**2, axis=0)
    penalty = penalties[errors <= _AS_GOOD * errors.min()][-1]
    weights = scores @ (along / (squares + penalty)) @ rows
    return Ridge(weights, float(mean - centre @ weights))


def fit_focused_ridge(rows: np.ndarray, y: np.ndarray) -> Ridge:
    """As in partial least squares, a column counts by how much it covaries with the outcome."""
    focus = np.abs((y - y.mean()) @ rows) / (rows.var(axis=0) + TINY)
    focus = focus / (focus @ rows.std(axis=0) + TINY) * len(focus)
    ridge = fit_ridge(rows * focus, y)
    return replace(ridge, weights=ridge.weights * focus)


@dataclass(frozen=True)
class CrossFit:
    ridge: Ridge
    held_out: np.ndarray
    """Each row's value from the folds that it is not in."""


def cross_fit(
    rows: np.ndarray,
    y: np.ndarray,
    folds: np.ndarray,
    fit: Callable[[np.ndarray, np.ndarray], Ridge] = fit_ridge,
) -> CrossFit:
    """The rows are shuffled, and only the first are learnt if more would hardly matter."""
    held_out = np.full(len(y), y.mean())
    is_learnt = np.arange(len(y)) < max(_ENOUGH_ROWS, _ROWS_A_COLUMN * rows.shape[1])
    for own in folds == np.unique(folds)[:, None]:
        if (others := is_learnt & ~own).any():
            held_out[own] = fit(rows[others], y[others]).predict(rows[own])
    return CrossFit(fit(rows[is_learnt], y[is_learnt]), held_out)
