"""The self-trained voter: discriminant analysis of both domains, with the target's soft labels.

Unlike the source model, it learns how the target's rows vary together. So a word that only the
target uses comes to count as those that it occurs with.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, normalised, softmax
from lrda.numerics.lrda.directions.source_model import LinearPath, cosine_path
from lrda.numerics.lrda.shared.rounds import factors_toward
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.moments import Moments

_N_ROUNDS = 6
_TARGET_WEIGHT = 3
_SHRINKAGE = 0.7
_TEMPERATURE = 0.4
_FIRMNESS = 0.5
_SMOOTHING = 0.7


def pooled_path(source: Moments, target: Moments, sharpness: float) -> LinearPath:
    """On all axes. A target with more rows than the source gains no weight by them."""
    weight = _TARGET_WEIGHT * min(1.0, float(source.counts.sum() / (target.counts.sum() + TINY)))
    return cosine_path(source + target * weight, sharpness, len(source.gram), _SHRINKAGE)


def fit_pooled(
    task: Task,
    source: Moments,
    offset: np.ndarray,
    shares: np.ndarray,
    graph: sparse.csr_array,
    purity: float,
) -> tuple[LinearPath, np.ndarray]:
    """The path for target rows less `offset`, and their labels, pulled toward `shares`."""
    rows = task.target - offset
    gram, path = rows.T @ rows, pooled_path(source, source * 0, 1.0)
    firmness, n_steps = (_FIRMNESS, 10) if task.stated_shares is None else (1, 50)
    for round_ in range(_N_ROUNDS):
        cosines = path.logits(rows)
        spread = float((cosines - cosines.mean(axis=1, keepdims=True)).std())
        sharpness = 1 / (_TEMPERATURE * spread + TINY)
        proba = softmax(sharpness * cosines)
        factors = factors_toward(shares, proba, firmness, n_steps)
        proba = task.clamped(normalised(proba * factors))
        if round_ < _N_ROUNDS - 1:
            path = pooled_path(source, Moments(gram, proba.T @ rows, proba.sum(axis=0)), 1.0)
    path = replace(path, weights=sharpness * path.weights, bias=np.log(factors + TINY))
    return path, task.propagated(proba, graph, _SMOOTHING * purity, 5)
