"""The user's own classifier as a table's source model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lrda.numerics.arrays import one_hot, softmax
from lrda.numerics.lrda.settings import DomainRows
from lrda.numerics.lrda.table.forest import Grower, held_out_groups, importance_of
from lrda.numerics.lrda.table.measurements import Measurements, measured_columns
from lrda.numerics.lrda.table.source_model import FLOOR, SourceFit, calibration
from lrda.numerics.lrda.views import TableView
from lrda.numerics.sampling import N_FOLDS

_N_TREES = 24
"""They only say how much each column counts in a distance."""


class Learnt(Protocol):
    def answers(self, rows: np.ndarray) -> np.ndarray:
        """A column of probabilities for each class code, or one column of numbers."""


@dataclass(frozen=True)
class Learner:
    fit: Callable[[np.ndarray, np.ndarray], Learnt]
    """From rows in the source's units, and their class codes or numbers."""
    takes_gaps: bool

    def cross_fit(
        self, rows: np.ndarray, y: np.ndarray, folds: np.ndarray, held_out: np.ndarray
    ) -> None:
        """Write each fold's answers into `held_out`, if the other folds have anything to teach."""
        for own in folds == np.unique(folds)[:, None]:
            if len(np.unique(y[~own])) > 1:
                held_out[own] = self.fit(rows[~own], y[~own]).answers(rows[own])


@dataclass(frozen=True)
class OwnInputs:
    """What the user's model is shown."""

    is_measured: np.ndarray
    is_hidden: np.ndarray
    """Columns that go to the residual hold one value throughout."""
    takes_gaps: bool

    @classmethod
    def fit(
        cls, view: TableView, X: np.ndarray, is_hidden: np.ndarray, learner: Learner
    ) -> OwnInputs:
        return cls(measured_columns(view.gaps.marked(X)), is_hidden, learner.takes_gaps)

    def of(self, view: TableView, X: np.ndarray) -> np.ndarray:
        rows = Measurements(view, self.is_measured).corrected(X)
        gap = np.nan if self.takes_gaps else view.gaps.fill
        return np.where(self.is_hidden, view.gaps.fill, np.where(view.gaps.found(X), gap, rows))


def inputs_for(
    shown: OwnInputs | None, view: TableView, X: np.ndarray, features: np.ndarray | None
) -> np.ndarray:
    """Rows `X` as a source model takes them. Their `features` in the `view` may be known."""
    if shown:
        return shown.of(view, X)
    return view.apply(X) if features is None else features


@dataclass(frozen=True)
class OwnModel:
    learnt: Learnt
    shown: OwnInputs
    classes: np.ndarray
    n_classes: int
    sharpness: float
    bias: np.ndarray

    def proba(self, rows: np.ndarray) -> np.ndarray:
        return self.calibrated(self.learnt.answers(rows))

    def calibrated(self, proba: np.ndarray) -> np.ndarray:
        result = np.zeros(proba.shape, np.float32)
        result[:, self.classes] = softmax(
            self.sharpness * _logarithm(proba[:, self.classes]) + self.bias
        )
        return result


def fit_own_model(
    learner: Learner,
    view: TableView,
    source: DomainRows,
    features: np.ndarray,
    is_hidden: np.ndarray,
    n_classes: int,
    seed: int,
) -> SourceFit[OwnModel]:
    """From shuffled rows and their `features`, with the folds of the default's source model."""
    X, y = source.X, source.y
    shown = OwnInputs.fit(view, X, is_hidden, learner)
    rows, (classes, codes) = shown.of(view, X), np.unique(y, return_inverse=True)
    groups, learnt = held_out_groups(features, codes), learner.fit(rows, y)
    folds, truth = groups % N_FOLDS, one_hot(y, n_classes, float)
    held_out = np.tile(truth.mean(axis=0), (len(y), 1))
    learner.cross_fit(rows, y, folds, held_out)
    sharpness, bias = calibration(_logarithm(held_out[:, classes]), truth[:, classes])
    model = OwnModel(learnt, shown, classes, n_classes, sharpness, bias)
    importance = tree_importance(features, codes, groups, seed)
    return SourceFit(model, model.calibrated(held_out), importance, folds)


def tree_importance(
    features: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int
) -> np.ndarray:
    return importance_of(Grower(features, y, groups, np.random.default_rng(seed)).grown(_N_TREES))


def _logarithm(proba: np.ndarray) -> np.ndarray:
    return np.log(proba + FLOOR / proba.shape[1])
