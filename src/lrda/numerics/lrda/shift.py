"""The size of the shift between two domains."""

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import Array
from lrda.numerics.neighbours import nearest_others

SHIFT_ROWS = 400


def separability(source: np.ndarray, target: np.ndarray) -> float:
    """How well a row's neighbours tell its domain: 0 by chance, 1 always. Rows are shuffled."""
    n_rows = min(len(source), len(target), SHIFT_ROWS)
    index = nearest_others(np.concatenate([source[:n_rows], target[:n_rows]]), 5).index
    same = np.mean((index < n_rows) == (np.arange(2 * n_rows) < n_rows)[:, None])
    return float(max(0.0, 2 * same - 1))


def column_shift(source: Array, target: Array) -> np.ndarray:
    """How far each column's mean and spread have moved, in pooled standard deviations."""
    from sklearn.utils.sparsefuncs import mean_variance_axis

    samples = [X[:SHIFT_ROWS].astype(np.float64) for X in (source, target)]
    samples = [X if sparse.issparse(X) else _mean_in_gaps(X) for X in samples]
    (mean, variance), (new_mean, new_variance) = (
        mean_variance_axis(X, axis=0) if sparse.issparse(X) else (X.mean(axis=0), X.var(axis=0))
        for X in samples
    )
    moved = np.hypot(new_mean - mean, np.sqrt(new_variance) - np.sqrt(variance))
    # The movement itself bounds the figure for a column that is constant in both.
    spread = np.maximum(np.sqrt((variance + new_variance) / 2), moved / 100)
    return np.divide(moved, spread, out=np.zeros_like(moved), where=spread > 0)


def _mean_in_gaps(X: np.ndarray) -> np.ndarray:
    """An empty column stays NaN, and so has no shift."""
    if not (gaps := np.isnan(X)).any():
        return X
    with np.errstate(invalid="ignore"):
        return np.where(gaps, np.nansum(X, axis=0) / np.sum(~gaps, axis=0), X)
