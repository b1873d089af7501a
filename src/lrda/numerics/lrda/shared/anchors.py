"""Labelled target rows, whose labels reach new rows as they reached each other."""

import numpy as np

from lrda.numerics.arrays import Array, namespace
from lrda.numerics.neighbours import nearest, tapered
from lrda.records import record

MAX_ANCHORS = 4096
NEIGHBOUR_WEIGHT = 0.6


@record("lrda.anchors")
class Anchors:
    rows: Array
    """In the space of the graph."""
    labels: Array
    familiarity: Array
    neighbour_weight: float
    n_neighbors: int
    taper: float
    """See `tapered`."""
    raw: Array = None
    """Only in tables of model format 1: the first of the same rows as they came."""
    sketch: Array = None
    """Of a table's rows, for `suggest`."""
    n_searched: int | None = None
    """Only so many of the first are asked, if they answer as well as all."""

    def around(self, rows: Array) -> tuple[Array, Array]:
        """The mean labels and familiarity of each row's nearest anchors."""
        found = nearest(rows, self.rows[: self.n_searched], self.n_neighbors + 1)
        weights = tapered(found.squared_distance, self.n_neighbors, self.taper)
        weights = weights / namespace(rows).sum(weights, axis=1, keepdims=True)
        places = range(weights.shape[1])
        labels = sum(weights[:, j, None] * self.labels[found.index[:, j]] for j in places)
        return labels, sum(weights[:, j] * self.familiarity[found.index[:, j]] for j in places)


def graph_space(rows: Array, embedded: Array) -> np.ndarray:
    """Where neighbours are sought: the input and the subspace side by side."""
    return namespace(rows).concat([rows, embedded], axis=1)
