"""Nearest neighbours and the graph that they form, in memory linear in the rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import Array, beside, namespace, squared_norms, to_host

_BLOCK_BYTES = 1 << 21  # one block of similarities stays in the processor's cache
_DEVICE_BLOCK_BYTES = 1 << 28
_LEAST_PAIRS_TO_MOVE = 1 << 22
_on_helper: ContextVar[Array] = ContextVar("on_helper", default=None)
_ONE_WAY_WEIGHT = 0.2
"""The weight of an edge that only one end chose; mutual neighbours have 1."""


@dataclass(frozen=True)
class Neighbours:
    index: Array
    """Shape (n_queries, k), nearest first."""
    squared_distance: Array


@contextmanager
def searching_beside(array: Array) -> Iterator[None]:
    """Run large searches among NumPy rows on the device of `array`, unless that is None.

    They are most of the time of the rounds, whose other steps are too small for a GPU.
    """
    token = _on_helper.set(array)
    try:
        yield
    finally:
        _on_helper.reset(token)


def nearest(queries: Array, references: Array, k: int, handicap: Array = None) -> Neighbours:
    """The `k` nearest references of each query.

    A reference's `handicap` is added to its squared distances for the choice only.
    """
    helper, is_large = _on_helper.get(), len(queries) * len(references) >= _LEAST_PAIRS_TO_MOVE
    if helper is None or not is_large or not isinstance(queries, np.ndarray):
        return _search(queries, references, k, handicap)
    dtype = np.result_type(queries, references)
    queries, references, handicap = (
        None if X is None else beside(X.astype(dtype), helper)
        for X in (queries, references, handicap)
    )
    found = _search(queries, references, k, handicap)
    return Neighbours(to_host(found.index), to_host(found.squared_distance))


def _search(queries: Array, references: Array, k: int, handicap: Array) -> Neighbours:
    xp = namespace(queries)
    k = min(k, references.shape[0])
    lengths = (
        squared_norms(references) if handicap is None else squared_norms(references) + handicap
    )
    # One more column lets the product hold the references' lengths too.
    right = xp.concat([references, -0.5 * lengths[:, None]], axis=1).T
    left = xp.concat([queries, xp.ones_like(queries[:, :1])], axis=1)
    block_bytes = _BLOCK_BYTES if xp is np else _DEVICE_BLOCK_BYTES
    # Each product packs the references anew, which only enough rows of wide data repay.
    step = max(32, min(left.shape[1], 512), block_bytes // (right.shape[1] * left.dtype.itemsize))
    indices, closeness = [], []
    for start in range(0, queries.shape[0], step):
        block = left[start : start + step] @ right
        rows = beside(np.arange(block.shape[0]), block)
        best, values = [], []
        # For a small k, repeated argmax is several times faster than a partition.
        for _ in range(k):
            best.append(xp.argmax(block, axis=1))
            values.append(block[rows, best[-1]])
            block[rows, best[-1]] = -xp.inf
        indices.append(xp.stack(best, axis=1))
        closeness.append(xp.stack(values, axis=1))
    index = xp.concat(indices)
    distance = squared_norms(queries)[:, None] - 2 * xp.concat(closeness)
    if handicap is not None:
        distance = distance - handicap[index]
    return Neighbours(index, xp.clip(distance, 0, None))


def nearest_others(
    rows: np.ndarray, k: int, n_queries: int | None = None, handicap: Array = None
) -> Neighbours:
    """The `k` nearest other rows of each of the first `n_queries` rows."""
    found = nearest(rows[:n_queries], rows, k + 1, handicap)
    is_self = found.index == np.arange(len(found.index))[:, None]
    is_self[~is_self.any(axis=1), -1] = True  # among many duplicates a row may miss itself
    shape = len(is_self), is_self.shape[1] - 1
    return Neighbours(
        found.index[~is_self].reshape(shape), found.squared_distance[~is_self].reshape(shape)
    )


def agreement(labels: np.ndarray, others: np.ndarray) -> float:
    """How often `others` (one or several a row) equal `labels`: 0 by chance, 1 always."""
    if not others.size:
        return 0.0
    others = others.reshape(len(labels), -1)
    size = max(labels.max(), others.max()) + 1
    first, second = (np.bincount(y.ravel(), minlength=size) / y.size for y in (labels, others))
    chance = first @ second
    return float(((others == labels[:, None]).mean() - chance + 1e-6) / (1 - chance + 1e-6))


def neighbour_graph(index: np.ndarray) -> sparse.csr_array:
    """The symmetric graph of these neighbours, with rows that sum to one on average."""
    n_rows, k = index.shape
    if not k:
        return sparse.eye_array(n_rows, dtype=np.float32, format="csr")
    chosen = sparse.csr_array(
        (np.ones(index.size, np.float32), index.ravel(), np.arange(n_rows + 1) * k),
        shape=(n_rows, n_rows),
    )
    graph = chosen + chosen.T
    graph.data[graph.data == 1] = 2 * _ONE_WAY_WEIGHT
    graph.data *= n_rows / graph.data.sum()
    return graph


def smoothed(values: np.ndarray, graph: sparse.csr_array, weight: float, steps: int) -> np.ndarray:
    """Each row mixed with its neighbours, which together count for about `weight`.

    A row that few others chose, such as one of a rare class, keeps more of its own value.
    """
    degree = graph.sum(axis=1)
    inertia = (1 - weight) * np.sqrt(degree)
    total = weight * degree + inertia
    own = (inertia / total)[:, None] * values
    pull = graph.copy()
    pull.data *= np.repeat(weight / total, np.diff(graph.indptr))
    for _ in range(steps):
        values = pull @ values
        values += own
    return values
