"""All that the classifiers keep of a domain. Moments of blocks of rows add up."""

import numpy as np

from lrda.numerics.arrays import Array, namespace, to_host
from lrda.records import record


@record("lrda.moments")
class Moments:
    gram: Array
    """X'X, with each row weighted by the sum of its memberships."""
    sums: Array
    """The sum of each class's rows."""
    counts: Array

    @property
    def means(self) -> np.ndarray:
        return self.sums / (self.counts[:, None] + 1e-6)

    def less(self, offset: np.ndarray) -> Moments:
        """Those of the same rows with `offset` taken from each."""
        cross = np.outer(self.sums.sum(axis=0) - self.counts.sum() / 2 * offset, offset)
        sums = self.sums - np.outer(self.counts, offset)
        return Moments(self.gram - cross - cross.T, sums, self.counts)

    def __add__(self, other: Moments) -> Moments:
        return Moments(self.gram + other.gram, self.sums + other.sums, self.counts + other.counts)

    def __mul__(self, weight: float) -> Moments:
        return Moments(self.gram * weight, self.sums * weight, self.counts * weight)


def moments_of(rows: Array, memberships: Array) -> Moments:
    """Moments, in main memory, of `rows` that belong to the classes with these weights."""
    xp = namespace(rows)
    weighted = rows * xp.sum(memberships, axis=1, keepdims=True) ** 0.5
    parts = weighted.T @ weighted, memberships.T @ rows, xp.sum(memberships, axis=0)
    return Moments(*(to_host(part).astype(np.float32, copy=False) for part in parts))
