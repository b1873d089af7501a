"""Random choices of rows that depend on their content, never on their order."""

import numpy as np

from lrda.numerics.arrays import Array, beside, namespace, to_host

_PER_CLASS = 20


def row_keys(X: Array) -> np.ndarray:
    """One number a row, whose ranks survive shuffling and rescaling. `X` may be sparse."""
    direction = np.random.default_rng(0).standard_normal(X.shape[1]) / X.shape[1]
    if isinstance(X, np.ndarray):
        # Unlike a BLAS product, this rounds alike wherever the row stands.
        return np.einsum("ij,j->i", X, direction)
    if namespace(X) is np:
        return X @ direction
    return to_host(namespace(X).astype(X, namespace(X).float64) @ beside(direction, X))


def shuffled(keys: np.ndarray, seed: int) -> np.ndarray:
    """Row numbers in a random order, so that the first n are a sample."""
    return np.argsort(keys, kind="stable")[np.random.default_rng(seed).permutation(len(keys))]


def rank_in_class(y: np.ndarray) -> np.ndarray:
    """How many earlier rows have the same label."""
    order = np.argsort(y, kind="stable")
    ranks = np.empty(len(y), dtype=np.intp)
    ranks[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return ranks


def sample_keeping_classes(y: np.ndarray, n_rows: int, per_class: int = _PER_CLASS) -> np.ndarray:
    """The first `n_rows` of shuffled rows, and further ones until each class has `per_class`."""
    return np.flatnonzero((np.arange(len(y)) < n_rows) | (rank_in_class(y) < per_class))
