"""A forest kept as plain arrays, which scikit-learn walks."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, Tree

from lrda.errors import InputError
from lrda.records import record
from lrda.threads import usable_cores

_ROWS_A_THREAD = 1024
_Compiled = tuple[Any, np.ndarray]
"""A tree of scikit-learn, and the row of `leaf_values` for each of its nodes."""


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
        n_threads = min(usable_cores(), len(features) // _ROWS_A_THREAD)
        ask = partial(self._asked, self._compiled)
        if n_threads < 2:
            return ask(features)
        with ThreadPoolExecutor(n_threads) as pool:
            return np.concatenate(list(pool.map(ask, np.array_split(features, n_threads))))

    def _asked(self, trees: list[_Compiled], features: np.ndarray) -> np.ndarray:
        if self.faint is None:
            return self._total(trees, features) / len(trees)
        n_first = len(trees) // 3
        total = self._total(trees[:n_first], features)
        mean = total / n_first
        is_open = (mean.max(axis=1) <= 0.5) | (np.sum(mean >= self.faint, axis=1) > 1)
        total = total[is_open] + self._total(trees[n_first:], features[is_open])
        mean[is_open] = total / len(trees)
        return mean

    def _total(self, trees: list[_Compiled], features: np.ndarray) -> np.ndarray:
        total = np.zeros((len(features), self.leaf_values.shape[1]), np.float32)
        for tree, leaf_numbers in trees:
            total += self.leaf_values.take(leaf_numbers.take(tree.apply(features)), axis=0)
        return total

    @cached_property
    def _compiled(self) -> list[_Compiled]:
        """scikit-learn walks a tree several times faster than NumPy can."""
        nodes, is_leaf = np.zeros(len(self.columns), NODE_DTYPE), self.children[:, 0] == -1
        nodes["left_child"], nodes["right_child"] = self.children.T
        nodes["feature"], nodes["threshold"] = self.columns, self.thresholds
        ends = np.cumsum(self.sizes)
        # The walk checks no bounds, and these arrays may come from a file.
        last = np.repeat(self.sizes, self.sizes) - 1
        own = np.arange(len(nodes)) - np.repeat(ends - self.sizes, self.sizes)
        is_valid = (self.children.min(axis=1) > own) & (self.children.max(axis=1) <= last)
        if not (is_leaf | (is_valid & (self.columns >= 0))).all() or self.sizes.min() < 1:
            raise InputError("The model is damaged: its trees' nodes do not form trees.")
        leaf_numbers, compiled = np.cumsum(is_leaf) - 1, []
        for part in map(slice, ends - self.sizes, ends):
            tree, size = Tree(self.columns.max() + 1, np.ones(1, np.intp), 1), len(nodes[part])
            state = {"node_count": size, "nodes": nodes[part], "values": np.zeros((size, 1, 1))}
            tree.__setstate__(state | {"max_depth": size})
            compiled.append((tree, leaf_numbers[part]))
        return compiled
