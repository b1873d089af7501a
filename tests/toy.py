"""Small shifted problems with a known answer."""

from typing import NamedTuple

import numpy as np


class Task(NamedTuple):
    X_source: np.ndarray
    y_source: np.ndarray
    X_target: np.ndarray
    y_target: np.ndarray


def shifted_blobs(n_rows=120, n_features=20, n_classes=3, shift=2.0, spread=1.0, seed=0):
    """Gaussian classes, the whole target moved along one random direction."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(n_classes, n_features)) * 1.5
    offset = rng.normal(size=n_features) * shift
    y_source, y_target = (rng.permutation(np.arange(n_rows) % n_classes) for _ in range(2))
    noise = rng.normal(size=(2, n_rows, n_features)) * spread
    return Task(
        centres[y_source] + noise[0], y_source, centres[y_target] + noise[1] + offset, y_target
    )
