"""A forest kept as plain arrays, and the walk from its roots to its leaves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lrda.errors import InputError
from lrda.records import record
from lrda.threads import in_threads, usable_cores

_WALKS_A_BLOCK = 2**17
_WALKS_A_THREAD = 2**15
_FIRST_STEPS, _LATER_STEPS = 8, 3
"""Taken before the walks that have ended are set aside, which costs as much as a step."""


@dataclass(frozen=True)
class _Paths:
    """Node `n` has two places: `2n` for the step to the right, and `2n + 1` for that to the left.

    A leaf steps onto itself, so that all walks can advance together.
    """

    roots: np.ndarray
    next_places: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    is_inner: np.ndarray
    leaf_numbers: np.ndarray

    def leaves(self, roots: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The leaf that each row reaches from each root, in shape (n_roots, n_rows)."""
        places, cells = roots.repeat(len(features)), features.ravel()
        row_starts = np.tile(np.arange(len(features)) * features.shape[1], len(roots))
        ends, walks, n_steps = np.empty_like(places), np.arange(len(places)), _FIRST_STEPS
        while len(walks):
            # Nothing wraps, but that mode is the quickest.
            for _ in range(n_steps):
                asked = self.columns.take(places, mode="wrap")
                asked += row_starts
                places += cells.take(asked, mode="wrap") <= self.thresholds.take(
                    places, mode="wrap"
                )
                places = self.next_places.take(places, mode="wrap")
            ends[walks] = places
            going = np.flatnonzero(self.is_inner.take(places))
            places, row_starts, walks = places[going], row_starts[going], walks[going]
            n_steps = _LATER_STEPS
        return self.leaf_numbers.take(ends).reshape(len(roots), len(features))


@record("lrda.trees")
class Trees:
    """The nodes of all trees, one tree after the other. Node numbers count within a tree."""

    sizes: np.ndarray
    children: np.ndarray
    """Shape (n_nodes, 2), with -1 at a leaf."""
    columns: np.ndarray
    thresholds: np.ndarray
    leaf_values: np.ndarray
    """One row for each leaf, in the order of the nodes: its classes' shares, or its mean."""
    faint: np.ndarray | None = None
    """For each class. A row is decided, and skips the other trees, if the first third give one
    class a majority and each of the rest less than this."""

    def proba(self, features: np.ndarray) -> np.ndarray:
        return self._mean(features)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Of trees that were grown on numbers."""
        return self._mean(features)[:, 0]

    def _mean(self, features: np.ndarray) -> np.ndarray:
        if features.shape[1] <= self.columns.max():
            raise InputError("The model is damaged: its trees ask for a column that it lacks.")
        features = np.ascontiguousarray(features, np.float32)
        n_walks = len(features) * len(self._paths.roots)
        n_threads = max(min(usable_cores(), n_walks // _WALKS_A_THREAD), 1)
        blocks = np.array_split(features, n_threads * (1 + n_walks // _WALKS_A_BLOCK // n_threads))
        return np.concatenate(in_threads(self._asked, blocks, n_threads))

    def _asked(self, features: np.ndarray) -> np.ndarray:
        roots = self._paths.roots
        if self.faint is None:
            return self._total(roots, features) / len(roots)
        n_first = len(roots) // 3
        total = self._total(roots[:n_first], features)
        mean = total / n_first
        is_open = (mean.max(axis=1) <= 0.5) | (np.sum(mean >= self.faint, axis=1) > 1)
        total = total[is_open] + self._total(roots[n_first:], features[is_open])
        mean[is_open] = total / len(roots)
        return mean

    def _total(self, roots: np.ndarray, features: np.ndarray) -> np.ndarray:
        total = np.zeros((len(features), self.leaf_values.shape[1]), np.float32)
        for leaves in self._paths.leaves(roots, features):
            total += self.leaf_values.take(leaves, axis=0)
        return total

    @cached_property
    def _paths(self) -> _Paths:
        nodes, is_leaf = np.arange(len(self.columns)), self.children[:, 0] == -1
        ends = np.cumsum(self.sizes)
        children = self.children + np.repeat(ends - self.sizes, self.sizes)[:, None]
        # These arrays may come from a file, and a walk in a circle would never end.
        is_valid = (children.min(axis=1) > nodes) & (children.max(axis=1) < ends.repeat(self.sizes))
        if not (is_leaf | (is_valid & (self.columns >= 0))).all() or self.sizes.min() < 1:
            raise InputError("The model is damaged: its trees' nodes do not form trees.")
        # Rounded down, a threshold parts float32 values as it did in float64.
        rounded = self.thresholds.astype(np.float32)
        rounded = np.where(rounded > self.thresholds, np.nextafter(rounded, -np.inf), rounded)
        return _Paths(
            roots=2 * (ends - self.sizes).astype(np.intp),
            next_places=2 * np.where(is_leaf[:, None], nodes[:, None], children[:, ::-1]).ravel(),
            columns=self.columns.astype(np.intp).repeat(2),
            thresholds=rounded.repeat(2),
            is_inner=~is_leaf.repeat(2),
            leaf_numbers=(np.cumsum(is_leaf) - 1).repeat(2),
        )
