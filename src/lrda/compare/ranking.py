"""Scores of the methods' target labels, and which differences between them can be believed."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from lrda.numerics import neighbours
from lrda.numerics.arrays import dense
from lrda.numerics.shallow.preprocessing import choose_recipe, preprocess
from lrda.numerics.shallow.steps import sample_rows

RESOLUTION = 0.08
"""Beyond this lead in agreement, a method was at least as accurate in 95% of the measured pairs.

`benchmarks/compare.py` finds it. No lead in coherence is that reliable.
"""

_SIGNIFICANCE = 0.05
_NEIGHBORS = 5
_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 20_000_000


class Neighborhoods(NamedTuple):
    """Indices of target rows, and of the nearest other target rows of each."""

    rows: np.ndarray
    neighbors: np.ndarray
    purity: float = 1.0
    """The coherence of the source's true labels: how much neighbours say about the classes."""


def target_neighborhoods(X_source: Any, y_source: np.ndarray, X_target: Any) -> Neighborhoods:
    """Neighbours within a sample of the target, under preprocessing that suits the source."""
    at_most = int(np.clip(_SAMPLE_CELLS // X_source.shape[1], 100, _SAMPLE_ROWS))
    kept, rows = (sample_rows(X.shape[0], at_most, seed=0) for X in (X_source, X_target))
    source, target = dense(X_source[kept]), dense(X_target[rows])
    recipe = choose_recipe(source, y_source[kept], target, adapt=True)
    prepared = preprocess(recipe, source, target)
    order = np.random.default_rng(0).permutation(len(kept))
    return Neighborhoods(
        rows,
        rows[neighbours.nearest_others(prepared.target, _NEIGHBORS).index],
        neighbours.purity_of(prepared.source[order], y_source[kept][order]),
    )


def agreement(codes: np.ndarray) -> np.ndarray:
    """For each method (a row of class codes), its mean share of labels equal to another's."""
    if len(codes) == 1:
        return np.ones(1)
    matches = np.array([np.mean(codes == row, axis=1).sum() for row in codes])
    return (matches - 1) / (len(codes) - 1)


def coherence(codes: np.ndarray, neighborhoods: Neighborhoods) -> np.ndarray:
    """For each method, how much more often than by chance neighbouring rows get one label.

    1 is always and 0 is chance, so that giving all rows one label earns nothing.
    """
    rows, neighbors, _ = neighborhoods
    scores = np.zeros(len(codes))
    for method, labels in enumerate(codes):
        if np.ptp(labels[rows]):
            scores[method] = neighbours.agreement(labels[rows], labels[neighbors])
    return scores.round(4)  # `agreement` smooths the later digits


def ranking_scores(agreements: np.ndarray, coherences: np.ndarray, purity: float) -> np.ndarray:
    """Smooth labels are a merit only as far as classes follow neighbourhoods. Higher is better."""
    return (agreements + purity * coherences) / (1 + purity)


def leads(agreements: np.ndarray, coherences: np.ndarray) -> np.ndarray:
    """Of each method (a row) over each other: its lead in agreement, or 0 if less coherent."""
    return np.subtract.outer(agreements, agreements) * np.greater_equal.outer(
        coherences, coherences
    )


def unresolved(leads: np.ndarray, n_rows: int, resolution: float = RESOLUTION) -> np.ndarray:
    """Which methods no other leads by more than can be resolved. Few rows resolve less."""
    return leads.max(axis=0) <= max(resolution, n_rows**-0.5)


def unbeaten(is_right: np.ndarray) -> np.ndarray:
    """Which methods (rows of hits on the same labels) no other beats in a one-sided sign test."""
    losses = (~is_right).astype(int) @ is_right.T.astype(int)
    chances = stats.binom.sf(losses - 1, losses + losses.T, 0.5)
    return (chances >= _SIGNIFICANCE).all(axis=1)
