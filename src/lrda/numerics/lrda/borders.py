"""More weight for the source rows near another class.

Class means are otherwise set by the many easy rows, and a shift turns easy rows into hard ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.arrays import TINY, Array, softmax, squared_norms
from lrda.numerics.lrda.problem import Problem

_TEMPERATURE = 0.35
_EASY_WEIGHT = 0.3
"""Of a row that is surely nearest to its own class's mean. The hardest row has 1 more."""


@dataclass(frozen=True)
class Borders:
    centres: Array
    sharpness: float
    class_factors: Array
    """What keeps each class's total weight as it was."""

    def weighted(self, rows: Array, memberships: Array) -> Array:
        doubt = 1 - softmax(self.sharpness * self.closeness(rows))
        return memberships * (_EASY_WEIGHT + doubt) * self.class_factors

    def closeness(self, rows: Array) -> Array:
        return rows @ self.centres.T - squared_norms(self.centres) / 2


def fit_borders(problem: Problem) -> Borders:
    totals = problem.memberships.sum(axis=0)
    means = problem.memberships.T @ problem.source / (totals[:, None] + TINY)
    borders = Borders(problem.placed(means), 1.0, np.ones_like(totals))
    spread = float(borders.closeness(problem.source).std())
    borders = replace(borders, sharpness=1 / (_TEMPERATURE * spread + TINY))
    weighted = borders.weighted(problem.source, problem.memberships).sum(axis=0)
    return replace(borders, class_factors=totals / (weighted + TINY))
