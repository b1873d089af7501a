"""The size of the shift between two domains."""

import numpy as np

from lrda.numerics.neighbours import nearest_others

_MAX_ROWS = 400


def separability(source: np.ndarray, target: np.ndarray) -> float:
    """How well a row's neighbours tell its domain: 0 by chance, 1 always. Rows are shuffled."""
    n_rows = min(len(source), len(target), _MAX_ROWS)
    spaced = np.linspace(0, len(source) - 1, n_rows).astype(int)
    index = nearest_others(np.concatenate([source[spaced], target[:n_rows]]), 5).index
    same = np.mean((index < n_rows) == (np.arange(2 * n_rows) < n_rows)[:, None])
    return float(max(0.0, 2 * same - 1))
