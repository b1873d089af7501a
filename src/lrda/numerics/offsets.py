"""How far a target has moved as a whole, told apart from a change of its class shares."""

import numpy as np

from lrda.numerics.arrays import TINY
from lrda.numerics.moments import Moments
from lrda.numerics.teacher import LinearPath

_MAX_TRUST = 0.85


def offset_given(shares: np.ndarray, rows: np.ndarray, reference: Moments) -> np.ndarray:
    """The mean of `rows` less that of the reference's classes in these `shares`.

    What sampling noise can explain is left out, so a few rows are hardly moved.
    """
    offset = rows.mean(axis=0) - shares.astype(np.float32) @ reference.means
    total = float(reference.counts.sum())
    within = float(np.trace(reference.gram) - np.sum(reference.sums * reference.means)) / total
    noise = within * (1 / len(rows) + 1 / total)
    return offset * float(np.clip(1 - noise / (offset @ offset + TINY), 0, 1))


def trust_in_gap(rows: np.ndarray, reference: Moments, path: LinearPath) -> float:
    """How much of the gap between the two means is due to class shares rather than to drift.

    Shares move the mean only within the span of the class means. Drift moves it as much along
    any other whitened axis, which shows how much drift to expect within that span.
    """
    means = path.mapped(reference.means)
    gap = path.mapped(rows.mean(axis=0) - reference.sums.sum(axis=0) / reference.counts.sum())
    rank = len(means) - 1
    if rank >= len(gap):
        return _MAX_TRUST / 2
    span = np.linalg.qr((means[1:] - means[0]).T)[0]
    inside = float(np.sum((gap @ span) ** 2))
    outside = float(gap @ gap) - inside
    return _MAX_TRUST * max(0.05, 1 - outside / (len(gap) - rank) / (inside / rank + TINY))
