"""Preprocessing recipes such as "sum+zscore+l2", and the choice of one from the data."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from lrda.numerics.shallow.groups import class_groups
from lrda.numerics.shallow.neighbors import nearest
from lrda.numerics.shallow.steps import (
    Lift,
    Standardize,
    Step,
    UnitLength,
    UnitSum,
    reciprocal,
    sample_rows,
    squared_lengths,
)

STAGES = ("none", "sum", "l2", "lift", "center", "zscore", "source-center", "source-zscore")

# The first loses nothing of a table, and so wins ties.
_CANDIDATES = ("zscore+lift+l2", "l2+center+l2", "l2+zscore+l2")
_SAMPLE_ROWS = 800
_PURITY_NEIGHBORS = 5


class Prepared(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    steps: list[Step]
    """What was done to the target, for new target rows."""


def preprocess(recipe: str, X_source: np.ndarray, X_target: np.ndarray) -> Prepared:
    """Apply the stages of `recipe`. Each domain has its own statistics, unless a stage says so."""
    steps = []
    for stage in recipe.split("+"):
        if stage != "none":
            source_step = _fit_stage(stage, X_source)
            own = stage in ("center", "zscore")
            steps.append(_fit_stage(stage, X_target) if own else source_step)
            X_source, X_target = source_step(X_source), steps[-1](X_target)
    return Prepared(X_source, X_target, steps)


def choose_recipe(
    X_source: np.ndarray, y_source: np.ndarray, X_target: np.ndarray, *, adapt: bool
) -> str:
    """The candidate under which the source's neighbours agree best on their labels.

    With `adapt`, the target gets its own statistics if it has drifted, or if that brings its rows
    closer to source rows. A mean that differs through other class shares or few rows is left alone.
    """
    chosen = sample_rows(len(X_source), _SAMPLE_ROWS, seed=0)
    X_source, y_source = X_source[chosen], y_source[chosen]
    X_target = X_target[sample_rows(len(X_target), _SAMPLE_ROWS, seed=0)]

    def purity(recipe: str) -> float:
        rows = preprocess(recipe, X_source, X_source[:1]).source
        others = nearest(rows, rows, _PURITY_NEIGHBORS + 1)[1][:, 1:]
        return float(np.mean(y_source[others] == y_source[:, None]))

    def closeness(recipe: str) -> float:
        source, target, _ = preprocess(recipe, X_source, X_target)
        return float((target @ source.T).max(axis=1).mean())

    own = max(_CANDIDATES, key=purity)
    shared = own.replace("center", "source-center").replace("zscore", "source-zscore")
    if not adapt:
        return shared
    source, target, _ = preprocess(shared.removesuffix("+l2"), X_source, X_target)
    return own if _has_drifted(source, y_source, target) else max(shared, own, key=closeness)


def _has_drifted(X_source: np.ndarray, y_source: np.ndarray, X_target: np.ndarray) -> bool:
    """Whether most of the gap between the means is neither a mixture of classes nor chance."""
    means, counts = class_groups(X_source, y_source, y_source.max() + 1)
    offsets = (means[counts > 0] - X_target.mean(axis=0)).T
    gap = np.sum((offsets @ counts[counts > 0] / len(X_source)) ** 2)
    # Scaled to sum to 1, this solution is the mixture that lies nearest to the target's mean.
    system = np.vstack([offsets, np.ones(offsets.shape[1])])
    shares, _ = nnls(system, np.append(np.zeros(len(offsets)), 1))
    unexplained = np.sum((offsets @ shares / shares.sum()) ** 2)
    chance = X_source.var(axis=0).sum() * (1 / len(X_source) + 1 / len(X_target))
    return bool(unexplained - chance > gap / 2)


def _fit_stage(stage: str, X: np.ndarray) -> Step:
    if stage == "sum":
        return UnitSum()
    if stage == "l2":
        return UnitLength()
    if stage == "lift":
        return Lift(float(np.sqrt(squared_lengths(X).mean())) or 1.0)
    mean = X.mean(axis=0, dtype=np.float64)
    if stage.endswith("center"):
        return Standardize(mean, np.ones_like(mean))
    deviation = np.sqrt(squared_lengths((X - mean.astype(X.dtype)).T) / len(X))
    # A constant column keeps a deviation of rounding size; it stays at zero.
    deviation[np.ptp(X, axis=0) <= 4 * np.finfo(X.dtype).eps * np.abs(mean)] = 0
    return Standardize(mean, reciprocal(deviation))
