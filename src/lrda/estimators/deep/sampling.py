"""Which rows each step trains on."""

from typing import NamedTuple

import numpy as np

CLASSES_PER_STEP = 10
ROWS_PER_CLASS = 3
DROPPED = -1
"""The pseudo-label of a target row that is too far from its cluster to be trusted."""


class Draw(NamedTuple):
    """The row numbers of an epoch's batches. Both arrays have one row a step."""

    source: np.ndarray
    target: np.ndarray


def shuffled_batches(
    rng: np.random.Generator, n_rows: int, n_steps: int, batch_size: int
) -> np.ndarray:
    """Full batches in which no row returns before all have been used."""
    passes, rest = divmod(n_steps * batch_size, n_rows)
    rows = [rng.permutation(n_rows) for _ in range(passes)]
    rows.append(rng.choice(n_rows, rest, replace=False))
    return np.concatenate(rows).reshape(n_steps, batch_size)


def sample_classes(
    rng: np.random.Generator, eligible: np.ndarray, n_steps: int, per_step: int
) -> np.ndarray:
    """Up to `per_step` distinct classes for each step."""
    return rng.permuted(np.tile(eligible, (n_steps, 1)), axis=1)[:, :per_step]


def rows_of_classes(
    rng: np.random.Generator, labels: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    """`ROWS_PER_CLASS` consecutive rows for each entry of `classes`, distinct where possible."""
    order = np.lexsort((rng.random(len(labels)), labels))
    starts = np.searchsorted(labels[order], classes)[..., None]
    sizes = np.searchsorted(labels[order], classes, side="right")[..., None] - starts
    places = (rng.integers(sizes) + np.arange(ROWS_PER_CLASS)) % sizes
    return order[starts + places].reshape(len(classes), classes.shape[1] * ROWS_PER_CLASS)


def classes_with(labels: np.ndarray, n_rows: int) -> np.ndarray:
    """The classes that have at least `n_rows` rows."""
    return np.flatnonzero(np.bincount(labels[labels != DROPPED]) >= n_rows)
