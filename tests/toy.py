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


def misleading_blobs(n_rows):
    """Column 3 tells the class only in the source, and column 9 only in the target."""
    X, y, T, truth = shifted_blobs(n_rows, 20, 4, shift=0, spread=1.6)
    rng = np.random.default_rng(1)
    X[:, 3], T[:, 3] = 5 * (y % 2) + rng.normal(size=len(y)), rng.normal(2.5, 2.7, len(y))
    X[:, 9], T[:, 9] = rng.normal(2.5, 2.7, len(y)), 5 * (truth // 2) + rng.normal(size=len(y))
    return X.round(1), y, T.round(1), truth


def patients(n_rows=200, seed=0):
    """Columns of every kind, with gaps. Only `ward` tells the class, in 95% of the rows."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % 2)
    ward = np.where(y ^ (rng.random(n_rows) < 0.05), "north", "south")

    def with_gaps(cells):
        return [None if rng.random() < 0.1 else cell for cell in cells.tolist()]

    hours = rng.integers(24 * 60, size=n_rows).astype("timedelta64[h]")
    columns = {
        "patient_id": (rng.permutation(n_rows) + 1000 * seed).tolist(),
        "age": with_gaps(rng.integers(20, 90, n_rows)),
        "weight": with_gaps(rng.normal(70, 10, n_rows).round(1)),
        "ward": ward.tolist(),
        "blood": with_gaps(rng.choice(["A", "B", "AB"], n_rows)),
        "smoker": with_gaps(rng.random(n_rows) < 0.3),
        "seen": (np.datetime64("2024-01-01T00:00:00") + hours).tolist(),
        "note": [f"note {seed} {row}" for row in range(n_rows)],
    }
    return columns, np.array(["ill", "well"])[y]
