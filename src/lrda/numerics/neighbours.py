"""Nearest neighbours and the graph that they form, in memory linear in the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, Array, namespace, squared_norms, to_device_of, to_host
from lrda.threads import in_threads, usable_cores

TAPER = 0.05
_BLOCK_BYTES = 1 << 21  # one block of similarities stays in the processor's cache
_DEVICE_BLOCK_BYTES = 1 << 25  # two are alive at once, and must fit a small `memory`
_LEAST_PAIRS_TO_MOVE = 1 << 22
_COLUMNS_AT_ONCE = 128  # of many classes' labels, so that they stay in the cache between steps
_REPEAT = 0.15
_ONE_WAY_WEIGHT = 0.2
"""The weight of an edge that only one end chose; mutual neighbours have 1."""


@dataclass(frozen=True)
class Neighbours:
    index: Array
    """Shape (n_queries, k), nearest first."""
    squared_distance: Array


Search = Callable[..., Neighbours]
"""`nearest`, or a function like it."""


def nearest(
    queries: Array, references: Array, k: int, handicap: Array = None, beyond: float = 0
) -> Neighbours:
    """The `k` nearest references of each query.

    A reference's `handicap` is added to its squared distances for the choice only. Those at a
    squared distance below `beyond` are passed over.
    """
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
        rows = to_device_of(np.arange(block.shape[0]), block)
        if beyond:
            block[
                block > (squared_norms(queries[start : start + step])[:, None] - beyond) / 2
            ] = -xp.inf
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


def nearest_on_device(
    like: Array, queries: np.ndarray, references: np.ndarray, k: int, handicap: Array = None
) -> Neighbours:
    """`nearest` among NumPy rows, on the device of `like` if the search is large.

    Such searches are most of the time of the rounds, whose other steps are too small for a GPU.
    """
    if len(queries) * len(references) < _LEAST_PAIRS_TO_MOVE:
        return nearest(queries, references, k, handicap)
    dtype = np.result_type(queries, references)
    moved = [to_device_of(X.astype(dtype), like) for X in (queries, references)]
    if handicap is not None:
        handicap = to_device_of(handicap.astype(dtype), like)
    found = nearest(moved[0], moved[1], k, handicap)
    return Neighbours(to_host(found.index), to_host(found.squared_distance))


def nearest_others(
    rows: np.ndarray, k: int, n_queries: int | None = None, search: Search = nearest
) -> Neighbours:
    """The `k` nearest other rows of each of the first `n_queries` rows."""
    found = search(rows[:n_queries], rows, k + 1)
    is_self = found.index == np.arange(len(found.index))[:, None]
    is_self[~is_self.any(axis=1), -1] = True  # among many duplicates a row may miss itself
    shape = len(is_self), is_self.shape[1] - 1
    return Neighbours(
        found.index[~is_self].reshape(shape), found.squared_distance[~is_self].reshape(shape)
    )


def tapered(squared_distances: Array, k: int, taper: float = TAPER) -> Array:
    """A weight for each of k + 1 neighbours: 1 for the first `k`, 0 for the last.

    Those within the share `taper` of the border get part of a weight. Otherwise rounding would
    decide near ties, and change whole neighbourhoods.
    """
    xp = namespace(squared_distances)
    if squared_distances.shape[1] <= k:
        return xp.ones_like(squared_distances)
    border = (squared_distances[:, k - 1 : k] + squared_distances[:, k : k + 1]) / 2
    return xp.clip(0.5 + (border - squared_distances) / (taper * border + TINY), 0, 1)


def agreement(labels: np.ndarray, others: np.ndarray) -> float:
    """How often `others` (one or several a row) equal `labels`: 0 by chance, 1 always."""
    if not others.size:
        return 0.0
    others = others.reshape(len(labels), -1)
    size = max(labels.max(), others.max()) + 1
    first, second = (np.bincount(y.ravel(), minlength=size) / y.size for y in (labels, others))
    chance = first @ second
    return float(((others == labels[:, None]).mean() - chance + 1e-6) / (1 - chance + 1e-6))


def purity_of(rows: np.ndarray, y: np.ndarray, *, without_repeats: bool = False) -> float:
    """How far the classes of shuffled rows follow their neighbourhoods: 0 to 1.

    Repeats are rows that lie much closer than classmates usually do.
    """
    rows, order = rows[:4000], np.argsort(y[: min(len(rows), 800)], kind="stable")
    gaps = squared_norms(np.diff(rows[order], axis=0))[np.diff(y[order]) == 0]
    beyond = _REPEAT * float(np.median(gaps)) if without_repeats and len(gaps) else 0
    index = nearest_others(rows, 5, len(order), partial(nearest, beyond=beyond)).index
    return max(0.0, agreement(y[: len(index)], y[index]))


def neighbour_graph(found: Neighbours, k: int) -> sparse.csr_array:
    """The symmetric graph of `k` neighbours, of at least k + 1 found. Rows sum to 1 on average."""
    n_rows = len(found.index)
    if not k:
        return sparse.eye_array(n_rows, dtype=np.float32, format="csr")
    index = found.index[:, : k + 1]
    weights = tapered(found.squared_distance[:, : k + 1], k).astype(np.float32)
    chosen = sparse.csr_array(
        (weights.ravel(), index.ravel(), np.arange(n_rows + 1) * index.shape[1]), (n_rows, n_rows)
    )
    graph = _ONE_WAY_WEIGHT * (chosen + chosen.T) + (1 - 2 * _ONE_WAY_WEIGHT) * chosen * chosen.T
    graph.data *= n_rows / graph.data.sum()
    return graph


def neighbour_mean(values: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    return graph @ values / graph.sum(axis=1)[:, None]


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

    def smooth(start: int) -> np.ndarray:
        part, kept = (X[:, start : start + _COLUMNS_AT_ONCE].copy() for X in (values, own))
        for _ in range(steps):
            part = pull @ part
            part += kept
        return part

    starts = range(0, values.shape[1], _COLUMNS_AT_ONCE)
    n_threads = min(usable_cores(), len(starts)) if len(starts) > 2 else 1
    return np.hstack(in_threads(smooth, starts, n_threads))
