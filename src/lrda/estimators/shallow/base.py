"""What the shallow methods share: parameters, preprocessing, limits and the final classifier.

A method is a dataclass whose fields are its parameters and whose `_fit_steps` returns the steps
that take a preprocessed target row to class probabilities.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lrda.errors import InputError
from lrda.estimators.base import DomainClassifier
from lrda.estimators.domains import Domains
from lrda.estimators.parameters import check_parameters, checked, choice, number, with_parameters
from lrda.estimators.shallow.limits import (
    MAX_PAIRWISE_CLASSES,
    check_dense_size,
    check_pairs,
    check_pairwise_size,
)
from lrda.numerics.arrays import dense, one_hot
from lrda.numerics.shallow.neighbors import TREE_COLUMNS, NearestLabel
from lrda.numerics.shallow.preprocessing import STAGES, choose_recipe, preprocess
from lrda.numerics.shallow.steps import Step, row_blocks, run, squared_lengths
from lrda.numerics.shallow.svm import CACHED_ROWS, Softmax, fit_pairwise_svm, fit_svm
from lrda.progress import track

CLASSIFIERS = ("1nn", "svm", "svm-ovo", "svm-auto")


def check_recipe(name: str, recipe: object) -> None:
    if not isinstance(recipe, str) or not (recipe == "auto" or {*recipe.split("+")} <= {*STAGES}):
        raise InputError(
            f'{name} must be "auto", or stages joined by "+" as in "sum+zscore"; got {recipe!r}. '
            f"The stages: {', '.join(STAGES)}."
        )


class Task(NamedTuple):
    """The preprocessed domains. Every class has a source row. Never write to the arrays."""

    source: np.ndarray
    labels: np.ndarray
    target: np.ndarray
    n_classes: int

    def stacked(self) -> np.ndarray:
        return np.vstack([self.source, self.target])

    def through(self, *steps: Step) -> Task:
        """The task with `steps` applied to both domains."""
        return self._replace(source=run(steps, self.source), target=run(steps, self.target))

    def subspace_size(self, given: int | str, at_least: int = 30, per_class: int = 2) -> int:
        """The given size, or for "auto" one that grows with the classes."""
        return max(at_least, per_class * self.n_classes) if given == "auto" else int(given)

    def one_hot(self) -> np.ndarray:
        return one_hot(self.labels, self.n_classes, self.source.dtype)


@with_parameters
class ShallowMethod(DomainClassifier):
    """Base of the shallow methods.

    Parameters
    ----------
    preprocessing : str, default "auto"
        Stages joined by "+", as in "sum+zscore+l2". "auto" chooses them from the data.

    Attributes
    ----------
    preprocessing_ : str
    steps_ : list
        The fitted maps from a target row to its class probabilities.
    """

    preprocessing: str = checked("auto", check_recipe)

    _keeps_sparse: ClassVar[bool] = True  # until its dense size has been checked
    _adapts: ClassVar[bool] = True
    """Whether "auto" preprocessing may use the target's statistics."""
    _builds_graph: ClassVar[bool] = False
    """Whether it also seeks each row's neighbours within its own domain."""

    def _fit_steps(self, task: Task) -> list[Step]:
        raise NotImplementedError

    def _searched_columns(self, n_columns: int) -> int:
        """At most how many columns the preprocessed rows have where neighbours are sought."""
        return n_columns

    def _check_pairs(self, n_source: int, n_target: int, n_columns: int) -> None:
        # "auto" may choose a recipe with "lift".
        n_added = 1 if self.preprocessing == "auto" else self.preprocessing.count("lift")
        if self._searched_columns(n_columns + n_added) > TREE_COLUMNS:
            sides = [max(n_source, n_target)] * 2 if self._builds_graph else [n_source, n_target]
            check_pairs(type(self).__name__, *sides)

    def _fit(self, domains: Domains) -> np.ndarray:
        check_parameters(self)
        X_source, X_target = domains.X_source, domains.X_target
        (n_source, n_columns), n_target = X_source.shape, X_target.shape[0]
        self._check_pairs(n_source, n_target, n_columns)
        check_dense_size(type(self).__name__, n_source + n_target, n_columns)
        dtype = np.result_type(X_source.dtype, X_target.dtype)
        X_source, X_target = (np.asarray(dense(X), dtype) for X in (X_source, X_target))
        self.preprocessing_ = self.preprocessing
        if self.preprocessing == "auto":
            self.preprocessing_ = choose_recipe(
                X_source, domains.y_source, X_target, adapt=self._adapts
            )
        source, target, preparation = preprocess(self.preprocessing_, X_source, X_target)
        learned = self._fit_steps(Task(source, domains.y_source, target, domains.n_classes))
        self.steps_ = preparation + learned
        return run(learned, target)

    def _predict_proba(self, X: Any) -> np.ndarray:
        # Blocks bound the memory; they are large because each may build a neighbour tree.
        blocks = row_blocks(X.shape[0], max(1, X.shape[1] // 8))
        return np.vstack([run(self.steps_, dense(X[rows])) for rows in blocks])

    def _passes(self, total: int) -> Iterator[int]:
        """Count from 1 to `total`, showing progress and keeping the last number in `n_iter_`."""
        for done in track(range(1, total + 1), type(self).__name__, total):
            self.n_iter_ = done
            yield done


@with_parameters
class ClassifiedMethod(ShallowMethod):
    """A method that ends in a classifier trained on the adapted source.

    Parameters
    ----------
    classifier : {"1nn", "svm", "svm-ovo", "svm-auto"}
        1-NN; a linear one-vs-rest SVM as in LIBLINEAR; a linear one-vs-one SVM as in LIBSVM; or
        one-vs-one where that is quick and one-vs-rest elsewhere, as `classifier_` then says.
    cost : float or "auto", default "auto"
        The SVM's C. "auto" is 1 (one-vs-one: 10, in SA 2) over the rows' mean squared length.
    """

    classifier: str = choice("1nn", CLASSIFIERS)
    cost: float | str = number("auto", above=True)

    _pairwise_cost: ClassVar[float] = 10

    def _classify(self, task: Task) -> list[Step]:
        self.classifier_ = self.classifier
        if self.classifier == "svm-auto":
            is_quick = len(task.source) <= CACHED_ROWS and task.n_classes <= MAX_PAIRWISE_CLASSES
            self.classifier_ = "svm-ovo" if is_quick else "svm"
        if self.classifier_ == "1nn":
            return nearest_label(task)
        if self.classifier_ == "svm-ovo":
            check_pairwise_size(len(task.source), task.n_classes)
            self.cost_ = svm_cost(self.cost, task.source, self._pairwise_cost)
            return [fit_pairwise_svm(task.source, task.labels, self.cost_)]
        self.cost_ = svm_cost(self.cost, task.source)
        return [fit_svm(task.source, task.one_hot(), self.cost_), Softmax()]


def nearest_label(task: Task) -> list[Step]:
    """1-NN on copies of the source, which may be the caller's own array."""
    return [NearestLabel(task.source.copy(), task.labels.copy(), task.n_classes)]


def svm_cost(cost: float | str, X: np.ndarray, on_unit_rows: float = 1) -> float:
    """The given cost, or for "auto" one that suits the scale of X."""
    if cost == "auto":
        return on_unit_rows / (float(squared_lengths(X).mean()) or 1.0)
    return float(cost)
