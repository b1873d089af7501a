"""The source model of a number: ridge regressions, trees and a kernel, mixed by held-out error."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from lrda.numerics.arrays import TINY, squared_norms
from lrda.numerics.gaps import column_quantiles
from lrda.numerics.lrda.regression.ridge import Ridge, cross_fit, fit_focused_ridge, fit_ridge
from lrda.numerics.lrda.table.forest import (
    Grower,
    held_out_groups,
    held_out_values,
    importance_of,
    stored_trees,
)
from lrda.numerics.lrda.table.trees import Trees
from lrda.numerics.sampling import N_FOLDS
from lrda.records import record

_N_TREES = 32
_WHOLE_FOREST_FROM = 0.3
"""The trees' weight among the members."""
_N_LANDMARKS = 100
_TAIL_START = 2.0
_STRAIGHT_UP_TO = 30.0
"""Both in robust standard deviations."""
_CHOOSINESS = 3
"""A member's weight falls with this power of its held-out squared error."""
_IMPORTANCE_POWER = 0.4
_LINEAR_PARTS = (0.5, 1.0)
"""How much of the best regression the trees and the kernel build on. Neither extrapolates."""


@record("lrda.regression.bend")
class Bend:
    """Straight near `origin`, and a logarithm beyond `width` from it."""

    origin: np.ndarray | float
    width: np.ndarray | float
    factor: np.ndarray | float

    def apply(self, values: np.ndarray) -> np.ndarray:
        steps = np.divide(values - self.origin, self.width, dtype=float)
        # This is `np.arcsinh`, in a third of its time.
        bent = np.copysign(np.log(np.abs(steps) + np.sqrt(steps**2 + 1)), steps)
        return (bent * self.factor).astype(values.dtype, copy=False)

    def undo(self, bent: np.ndarray) -> np.ndarray:
        return np.sinh(bent / self.factor) * self.width + self.origin


DAMPED = Bend(0.0, _TAIL_START, _TAIL_START)
_STRAIGHT = Bend(0.0, _STRAIGHT_UP_TO, _STRAIGHT_UP_TO)


@record("lrda.regression.linear")
class Linear:
    """A ridge regression on bent features, of an outcome that may be bent too."""

    features: Bend
    ridge: Ridge
    outcome: Bend | None = None
    highest: float = 0
    """Of the bent outcome: undoing a logarithm must not explode."""

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.unbent(self.ridge.predict(self.features.apply(features)))

    def unbent(self, values: np.ndarray) -> np.ndarray:
        return self.outcome.undo(values.clip(0, self.highest)) if self.outcome else values


@record("lrda.regression.source-model")
class SourceModel:
    """It takes features with their tails undamped, and gives outcomes in standard units."""

    linears: list[Linear]
    """The best first."""
    trees: Trees
    metric: np.ndarray
    """How much each damped feature counts in a distance. Two rows are about 1 apart."""
    landmarks: np.ndarray
    kernel: Ridge
    linear_parts: np.ndarray
    weights: np.ndarray
    shown: ClassVar[None] = None
    """Unlike a model of the user's, it takes the features."""

    def members(self, features: np.ndarray) -> np.ndarray:
        """One row for each member."""
        damped, features = DAMPED.apply(features), features.astype(float)
        linear = np.array([each.predict(features) for each in self.linears])
        curved = [
            self.trees.predict(damped),
            self.kernel.predict(_similarities(damped * self.metric, self.landmarks, np.float32)),
        ]
        return np.vstack([linear, np.outer(self.linear_parts, linear[0]) + curved])

    def mixed(self, members: np.ndarray) -> np.ndarray:
        return self.weights @ members


@dataclass(frozen=True)
class SourceFit[Model]:
    model: Model
    held_out: np.ndarray
    """The value of each source row, from members that did not see it or its like."""
    folds: np.ndarray


def fit_source_model(
    features: np.ndarray, y: np.ndarray, zeros: np.ndarray, outcome_zero: float, seed: int
) -> SourceFit[SourceModel]:
    """From shuffled rows. `zeros` and `outcome_zero` say where 0 lies in the standard units."""
    damped = DAMPED.apply(features)
    groups = held_out_groups(damped, np.zeros(len(y), np.intp))
    folds, features = groups % N_FOLDS, features.astype(float)
    fits = [_fit_linear(features, y, folds, bend) for bend in (_STRAIGHT, DAMPED)]
    if y.min() >= outcome_zero:
        fits.append(_fit_power_law(features, y, folds, zeros, outcome_zero))
    fits.sort(key=lambda fit: np.mean((fit[1] - y) ** 2))
    linears, held_out = [linear for linear, _ in fits], [values for _, values in fits]
    for_trees, for_kernel = y - np.outer(_LINEAR_PARTS, linears[0].predict(features))

    trees = Grower(damped, for_trees, groups, np.random.default_rng(seed)).grown(_N_TREES)
    of_trees = held_out_values(trees, np.zeros((len(y), 1)))[:, 0]
    metric = metric_of(damped, importance_of(trees))
    landmarks = damped[:_N_LANDMARKS] * metric
    kernel, of_kernel = _fit_kernel(damped * metric, landmarks, for_kernel, folds)
    curved = np.array([of_trees, of_kernel])
    held_out += list(np.outer(_LINEAR_PARTS, held_out[0]) + curved)
    errors = np.mean((held_out - y) ** 2, axis=1) + TINY
    weights = (errors.min() / errors) ** _CHOOSINESS
    weights /= weights.sum()
    # Walking the trees is most of a prediction, and a small part of the mix needs only a few.
    part = np.clip(weights[len(linears)] / _WHOLE_FOREST_FROM, 0.25, 1)
    model = SourceModel(
        linears,
        stored_trees(trees[: round(part * len(trees))]),
        metric,
        landmarks,
        kernel,
        np.array(_LINEAR_PARTS),
        weights,
    )
    return SourceFit(model, model.mixed(np.array(held_out)), folds)


def _fit_linear(
    features: np.ndarray, y: np.ndarray, folds: np.ndarray, bend: Bend
) -> tuple[Linear, np.ndarray]:
    """The member, and its held-out values."""
    rows = bend.apply(features)
    fit = cross_fit(rows, y, folds, fit_focused_ridge if bend is DAMPED else fit_ridge)
    return Linear(bend, fit.ridge), fit.held_out


def _fit_power_law(
    features: np.ndarray, y: np.ndarray, folds: np.ndarray, zeros: np.ndarray, outcome_zero: float
) -> tuple[Linear, np.ndarray]:
    """Amounts such as prices are often products of their causes, and so linear in logarithms."""
    is_amount = (features.min(axis=0) >= zeros - 1e-6) & (np.ptp(features, axis=0) > 0)
    origin = np.where(is_amount, zeros, 0)
    width = np.where(is_amount, _small(features - zeros), _TAIL_START)
    spread = Bend(origin, width, 1.0).apply(features).std(axis=0)
    bend = Bend(origin, width, np.where(is_amount, 1 / (spread + TINY), _TAIL_START))
    outcome = Bend(outcome_zero, float(_small(y[:, None] - outcome_zero)[0]), 1.0)
    rows, bent = bend.apply(features), outcome.apply(y)
    fit = cross_fit(rows, bent, folds)
    linear = Linear(bend, fit.ridge, outcome, float(bent.max() + 1))
    # The mean of logarithms falls short of the logarithm of the mean.
    reached = linear.unbent(fit.ridge.predict(rows)).mean() - outcome_zero
    stretch = (y.mean() - outcome_zero) / (reached + TINY)
    linear = replace(linear, outcome=replace(outcome, width=outcome.width * stretch))
    return linear, linear.unbent(fit.held_out)


def _small(amounts: np.ndarray) -> np.ndarray:
    """For each column, an amount below which a logarithm would only magnify noise."""
    low = column_quantiles(np.where(amounts > 1e-5, amounts, np.nan), [0.05])[0]
    return np.minimum(low, 0.1 * np.abs(amounts.mean(axis=0))) + TINY


def metric_of(damped: np.ndarray, importance: np.ndarray) -> np.ndarray:
    variance = damped.var(axis=0, dtype=float)
    merit = (importance + 0.1 * importance.mean()) ** _IMPORTANCE_POWER
    metric = merit * (variance > 0) / np.sqrt(variance + 0.1)
    return metric / (np.sqrt(2 * metric**2 @ variance) + TINY)


def _fit_kernel(
    rows: np.ndarray, landmarks: np.ndarray, y: np.ndarray, folds: np.ndarray
) -> tuple[Ridge, np.ndarray]:
    """Kernel ridge regression in the span of the landmarks, and its held-out values."""
    similarities = _similarities(rows, landmarks)
    values, vectors = np.linalg.eigh(similarities[: len(landmarks)])
    whitening = vectors / np.sqrt(values.clip(1e-6))
    fit = cross_fit(similarities @ whitening, y, folds)
    return replace(fit.ridge, weights=whitening @ fit.ridge.weights), fit.held_out


def _similarities(rows: np.ndarray, landmarks: np.ndarray, dtype: type = float) -> np.ndarray:
    exponents = rows @ (2 * landmarks.T)
    exponents -= squared_norms(rows)[:, None]
    exponents -= squared_norms(landmarks)
    return np.exp(exponents, dtype=dtype)
