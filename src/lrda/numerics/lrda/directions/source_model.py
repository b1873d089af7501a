"""The linear classifier that the source alone gives, with its held-out quality."""

import numpy as np

from lrda.numerics.arrays import TINY, Array, one_hot, softmax, unit_rows
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.lrda.skill import Skill, skill_of
from lrda.numerics.moments import Moments, moments_of
from lrda.numerics.sampling import N_FOLDS, rank_in_class
from lrda.records import record

LEADING_AXES = 128
"""The others hold more noise than a linear map can use."""
_SHRINKAGE = 0.4


@record("lrda.linear-path")
class LinearPath:
    """Logits are `rows @ axes`, made unit length if `cosine`, times `weights`, plus `bias`."""

    axes: Array
    weights: Array
    bias: Array
    cosine: bool = True
    """False only in tables of model format 1."""

    def mapped(self, rows: Array) -> Array:
        return rows[..., : self.axes.shape[0]] @ self.axes

    def logits(self, rows: Array) -> Array:
        mapped = self.mapped(rows)
        return (unit_rows(mapped) if self.cosine else mapped) @ self.weights + self.bias


@record("lrda.discriminant")
class Discriminant:
    """The source model of directions."""

    path: LinearPath
    """For equal class shares."""
    moments: Moments
    sharpness: float
    """The length of each column of the weights."""
    accuracy: float
    top_logit: float
    """The mean largest logit of held-out source rows."""

    def retained(self, rows: np.ndarray) -> float:
        """How clearly these rows show their classes, where 1 is as in the source."""
        return float(self.path.logits(rows).max(axis=1).mean()) / (abs(self.top_logit) + TINY)


def fit_discriminant(task: Task) -> tuple[Discriminant, Skill]:
    fold_of = rank_in_class(task.y) % N_FOLDS
    folds = [np.flatnonzero(fold_of == number) for number in range(N_FOLDS)]
    parts = [moments_of(task.source[fold], task.memberships[fold]) for fold in folds]
    moments, held_out = sum(parts[1:], parts[0]), np.empty_like(task.memberships)
    for fold, part in zip(folds, parts, strict=True):
        # A trace of the fold stays, for classes that have no other row.
        held_out[fold] = cosine_path(moments + part * -0.999, 1.0).logits(task.source[fold])
    prior = np.log(task.source_shares + 1e-6)
    sharpness = _best_sharpness(held_out, task, prior)
    skill = skill_of(softmax(sharpness * held_out + prior), task.y)
    top_logit = sharpness * float(held_out.max(axis=1).mean())
    path = cosine_path(moments, sharpness)
    return Discriminant(path, moments, sharpness, skill.accuracy, top_logit), skill


def cosine_path(
    moments: Moments, sharpness: float, n_axes: int = LEADING_AXES, shrinkage: float = _SHRINKAGE
) -> LinearPath:
    """Cosines to the class means, once the scatter within the classes is whitened."""
    n_axes = max(n_axes, 2 * len(moments.counts))
    gram, means = moments.gram[:n_axes, :n_axes], moments.means[:, :n_axes]
    within = (gram - moments.sums[:, :n_axes].T @ means).astype(np.float64)
    floor = 1e-3 * gram.diagonal().mean() + TINY
    within[np.diag_indices_from(within)] += shrinkage * within.diagonal().mean() + floor
    axes = np.linalg.inv(np.linalg.cholesky(within / moments.counts.sum())).T.astype(np.float32)
    return LinearPath(axes, sharpness * unit_rows(means @ axes).T, np.zeros(len(means), np.float32))


def _best_sharpness(cosines: np.ndarray, task: Task, prior: np.ndarray) -> float:
    """The factor that makes held-out `cosines` the likeliest logits."""
    from scipy import optimize

    cosines, y = cosines[:1000], task.y[:1000]
    # A little doubt in every label keeps the factor finite for a separable source.
    doubt = 1 / (len(y) + 2)
    observed = np.sum((one_hot(y, task.n_classes) * (1 - doubt) + doubt / task.n_classes) * cosines)

    def slope(factor: float) -> float:
        return float(np.sum(softmax(factor * cosines + prior) * cosines) - observed)

    low, high = 1.0, 200.0
    if slope(low) >= 0:
        return low
    return high if slope(high) <= 0 else optimize.brentq(slope, low, high, rtol=1e-4)
