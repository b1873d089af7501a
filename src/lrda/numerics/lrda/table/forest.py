"""Growing randomised trees, each of which leaves out some groups of similar rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from lrda.numerics.arrays import TINY, squared_norms
from lrda.numerics.lrda.table.trees import Trees
from lrda.numerics.neighbours import nearest
from lrda.numerics.sampling import N_FOLDS, sample_keeping_classes
from lrda.threads import usable_cores

_BAGS = 4
_N_GROUPS = (60, 300)
_TREE_ROWS = 9000
"""The most that a tree of the usual size learns. Each draws its own, so the forest sees all."""
_ROWS_A_SIZE, _LARGEST_SIZE = 30_000, 2
_MOST_NUMBERS = 40_000
"""Rows times classes, for each row that a leaf must hold. This bounds the memory of a forest."""
_NUMBER_COSTS = 10
"""A measured outcome counts as so many classes: its noise needs fuller leaves."""
_N_TRIAL_TREES = 6
_MOST_TELLING = 32
_NOTICEABLE = 0.1
_CLEARLY_BETTER = 0.6
"""A model of few columns breaks more easily under a shift, and its choice flatters it."""


@dataclass(frozen=True)
class GrownTree:
    """Its nodes are as in `Trees`."""

    children: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    leaf_values: np.ndarray
    left_out: np.ndarray
    """The rows of the groups that it did not see."""
    held_out: np.ndarray
    """What it says of them."""
    importance: np.ndarray


@dataclass(frozen=True)
class Grower:
    features: np.ndarray
    y: np.ndarray
    """Every code up to the largest, or floats for a regression."""
    groups: np.ndarray
    rng: np.random.Generator

    def grown(self, n_trees: int, columns: np.ndarray | None = None) -> list[GrownTree]:
        """A forest that is worth `n_trees` of the usual size, on these `columns` or on all."""
        n_groups, jobs = self.groups.max() + 1, []
        columns = np.arange(self.features.shape[1]) if columns is None else columns
        by_column = np.ascontiguousarray(self.features.T[columns], np.float32)
        with ThreadPoolExecutor(usable_cores()) as pool:
            for number in range(max(n_trees // self._size, _BAGS)):
                # Every group is left out equally often, so that luck favours none.
                if number % _BAGS == 0:
                    turns = self.rng.permutation(n_groups) % _BAGS
                bag = ((turns != number % _BAGS) | (n_groups == 1))[self.groups]
                # The best cut of a column finds sharp edges, so a third of the trees take it.
                splitter = "random" if number % 3 else "best"
                seed = int(self.rng.integers(2**31))
                jobs.append(pool.submit(self._tree, by_column, columns, bag, splitter, seed))
            return [job.result() for job in jobs]

    def telling_columns(self, trees: list[GrownTree]) -> np.ndarray | None:
        """A few columns on which trees do clearly better than on all, if there are such.

        Among many idle columns, those that matter only together are rarely tried together. So the
        less important half is dropped, again and again, until that does harm.
        """
        columns, importance = np.arange(self.features.shape[1]), importance_of(trees)
        best, least = None, self._error(trees)
        needed = _CLEARLY_BETTER * least
        while len(columns) > 3:
            n_kept = min((len(columns) + 1) // 2, _MOST_TELLING)
            columns = np.sort(columns[np.argsort(-importance[columns], kind="stable")[:n_kept]])
            trees = self.grown(_N_TRIAL_TREES, columns)
            error, importance = self._error(trees), importance + importance_of(trees)
            if error > (1 + _NOTICEABLE) * least:
                break
            least = min(least, error)
            if error < needed:
                best, needed = columns, (1 - _NOTICEABLE) * error
        return best

    @property
    def _size(self) -> int:
        """Among very many rows, few large trees are as right as many small ones, and quicker."""
        return int(np.clip(len(self.y) // _ROWS_A_SIZE, 1, _LARGEST_SIZE))

    def _tree(
        self, by_column: np.ndarray, columns: np.ndarray, bag: np.ndarray, splitter: str, seed: int
    ) -> GrownTree:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        seen, left_out = np.flatnonzero(bag), np.flatnonzero(~bag)
        if len(seen) > (most := self._size * _TREE_ROWS):
            seen = np.sort(np.random.default_rng(seed).choice(seen, most, replace=False))
        is_number, root = self.y.dtype.kind == "f", len(columns) ** 0.5
        # A random cut is cheaper and worse than the best one, so more columns compete for it.
        n_tried = root if splitter == "best" else np.clip(len(columns) / 3, root, 3 * root)
        n_outputs = 1 if is_number else self.y.max() + 1
        n_rows = min(len(self.y), _TREE_ROWS * _BAGS // (_BAGS - 1))
        n_numbers = n_rows * (_NUMBER_COSTS if is_number else n_outputs)
        learner = (DecisionTreeRegressor if is_number else DecisionTreeClassifier)(
            splitter=splitter,
            max_features=round(n_tried),
            min_samples_leaf=max(1 + (len(self.y) > 20), n_numbers // _MOST_NUMBERS),
            random_state=seed,
        )
        rows = by_column.take(seen, axis=1).T
        with config_context(skip_parameter_validation=True):
            tree = learner.fit(rows, self.y[seen], check_input=False).tree_
        # Its rows may lack some classes.
        values = np.zeros((tree.node_count, n_outputs), np.float32)
        values[:, [0] if is_number else learner.classes_] = tree.value[:, 0]
        return GrownTree(
            children=np.column_stack([tree.children_left, tree.children_right]).astype(np.int32),
            columns=columns[tree.feature.clip(0)].astype(np.int32),
            thresholds=tree.threshold.copy(),
            leaf_values=values[tree.children_left == -1],
            left_out=left_out,
            held_out=values[tree.apply(by_column.take(left_out, axis=1).T)],
            importance=np.bincount(
                columns, tree.compute_feature_importances(normalize=False), self.features.shape[1]
            ),
        )

    def _error(self, trees: list[GrownTree]) -> float:
        """The squared error of single trees on the rows that they left out."""
        errors = [
            squared_norms(tree.held_out) + 1 - 2 * tree.held_out[np.arange(len(y)), y]
            for tree in trees
            for y in [self.y[tree.left_out]]
        ]
        return float(np.concatenate([[TINY], *errors]).mean())


def held_out_groups(features: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row joins the nearest of each class's first few. A group is held out as a whole.

    Repeats of one subject would otherwise vouch for each other.
    """
    first = sample_keeping_classes(y, np.clip(len(y) // 10, *_N_GROUPS), per_class=2 * N_FOLDS)
    rows = features.astype(float)
    leaders = nearest(rows, rows[first], 1).index[:, 0]
    return np.unique(leaders, return_inverse=True)[1]


def stored_trees(grown: list[GrownTree], faint: np.ndarray | None = None) -> Trees:
    children, columns, thresholds, leaf_values = (
        np.concatenate([getattr(tree, name) for tree in grown])
        for name in ("children", "columns", "thresholds", "leaf_values")
    )
    sizes = np.array([len(tree.columns) for tree in grown])
    return Trees(sizes, children, columns, thresholds, leaf_values, faint)


def held_out_values(trees: list[GrownTree], otherwise: np.ndarray) -> np.ndarray:
    """For each row, the mean of the trees that left it out; `otherwise` if none did."""
    total, count = np.zeros(otherwise.shape), np.zeros((len(otherwise), 1))
    for tree in trees:
        total[tree.left_out] += tree.held_out
        count[tree.left_out] += 1
    return np.where(count > 0, total / count.clip(1), otherwise)


def importance_of(trees: list[GrownTree]) -> np.ndarray:
    total = np.maximum(sum(tree.importance for tree in trees), TINY)
    return total / total.sum()
