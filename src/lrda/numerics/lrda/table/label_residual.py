"""What given target labels say the vote gets wrong: kernel ridge regression on its errors."""

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from lrda.numerics.arrays import TINY, normalised, squared_norms
from lrda.numerics.lrda.shared.task import Task
from lrda.records import record

MOST_LABELS = 1000
_WIDTHS = (0.25, 1.0, 4.0)
"""In mean squared distances between two rows."""
_RIDGES = np.geomspace(0.03, 100, 8)
_CHOOSINESS = 0.25
"""The log-weight that a candidate gains for each label and each unit of log squared error."""
_FALSE_ALARMS = 0.01
_SPREAD_PART = 0.75


@record("lrda.label-residual")
class LabelResidual:
    points: np.ndarray
    """The features of the labelled rows."""
    metrics: np.ndarray
    """A factor for each column, in each of several ways to measure distance."""
    widths: np.ndarray
    coefficients: np.ndarray
    """Shape (metrics, widths, points, outputs)."""
    explained: np.ndarray
    """For each column, the share of the errors that it explains. 0 unless its meaning changed."""

    def errors(self, features: np.ndarray) -> np.ndarray:
        """What to add to the vote on these rows."""
        total = np.zeros((len(features), self.coefficients.shape[-1]), np.float32)
        for metric, by_width in zip(self.metrics, self.coefficients, strict=True):
            distances = _squared_distances(features * metric, self.points * metric)
            for width, coefficients in zip(self.widths.tolist(), by_width, strict=True):
                total += np.exp(-distances / width) @ coefficients
        return total

    def corrected(self, proba: np.ndarray, features: np.ndarray) -> np.ndarray:
        return normalised(np.maximum(proba + self.errors(features), 1e-4))


def fit_label_residual(
    features: np.ndarray,
    known: np.ndarray,
    truth: np.ndarray,
    voted: np.ndarray,
    source_metric: np.ndarray,
) -> tuple[LabelResidual, np.ndarray]:
    """The residual, and the errors that it leaves on each known row when that row is left out.

    `features` are the target's. `truth` and `voted` are (rows, outputs), for its rows `known`.
    Every metric, width and ridge counts by its leave-one-out error.
    """
    points, errors = features[known], np.asarray(truth - voted, float)
    explained = _explained_by_columns(points, errors, voted)
    # A column that told nothing in the source may tell much here.
    metrics = np.array([source_metric, np.ones_like(source_metric), explained**0.5], np.float32)
    metrics = metrics[: 2 + explained.any()]
    metrics /= np.sqrt(2 * metrics**2 @ features.var(axis=0))[:, None] + 1e-6
    candidates, left_out = [], []
    for metric in metrics:
        distances = _squared_distances(points * metric, points * metric).astype(float)
        for width in _WIDTHS:
            values, vectors = np.linalg.eigh(np.exp(-distances / width))
            for ridge in _RIDGES:
                inverse = 1 / (np.maximum(values, 0) + ridge)
                candidates.append(vectors @ (inverse[:, None] * (vectors.T @ errors)))
                left_out.append(candidates[-1] / (vectors**2 @ inverse)[:, None])
    misfits = np.log(np.sum(np.square(left_out), axis=(1, 2)) + TINY)
    weights = np.exp(-_CHOOSINESS * len(known) * (misfits - misfits.min()))
    weights /= weights.sum()
    weighted = np.array(candidates) * weights[:, None, None]
    coefficients = weighted.reshape(len(metrics), len(_WIDTHS), -1, *errors.shape).sum(axis=2)
    residual = LabelResidual(
        points, metrics, np.array(_WIDTHS), coefficients.astype(np.float32), explained
    )
    return residual, np.tensordot(weights, left_out, 1)


def with_spread_labels(
    subspace: np.ndarray, taught: np.ndarray, task: Task, graph: sparse.csr_array
) -> np.ndarray:
    """The `subspace` labels, mixed with what the residual has `taught`, spread along the graph.

    The subspace learns mostly from the source, and would overrule the one label in a cluster.
    """
    part = _SPREAD_PART * len(task.known) / (len(task.known) + task.n_classes / 2)
    return (1 - part) * subspace + part * task.propagated(taught.copy(), graph, 0.9, 15)


def _explained_by_columns(points: np.ndarray, errors: np.ndarray, voted: np.ndarray) -> np.ndarray:
    """The row-sparse part: columns are taken in turn while one explains more than chance would."""
    columns, errors, voted = (each - each.mean(axis=0) for each in (points, errors, voted))
    # A vote that is right but too timid errs along its own columns, whose meaning is unchanged.
    errors = errors - voted * max(np.vdot(errors, voted) / (np.vdot(voted, voted) + TINY), 0)
    columns, total = columns.astype(float), np.vdot(errors, errors) + TINY
    least_length = 0.05 * squared_norms(columns.T) + TINY
    explained = np.zeros(columns.shape[1])
    for spare_rows in range(len(errors) - 3, 0, -1):
        lengths, products = squared_norms(columns.T), columns.T @ errors
        gains = (lengths > least_length) * squared_norms(products) / (lengths + TINY)
        best = int(gains.argmax())
        left = errors - np.outer(columns[:, best], products[best] / (lengths[best] + TINY))
        # Errors are uneven, and one at a rare value fits by luck, so each row brings its variance.
        along = left @ products[best] / (np.linalg.norm(products[best]) + TINY)
        leverage = columns[:, best] ** 2 / (lengths[best] + TINY)
        noise = max(leverage @ along**2, np.vdot(along, along) / spare_rows)
        freedom = min(spare_rows, 1 / (leverage @ leverage + TINY))
        chance = fdtrc(1, freedom, gains[best] / (noise + TINY))
        if chance * products.size > _FALSE_ALARMS:
            break
        explained[best], errors = gains[best] / total, left
        columns = columns - np.outer(columns[:, best], columns[:, best] @ columns / lengths[best])
    return explained


def _squared_distances(rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.maximum(squared_norms(rows)[:, None] + squared_norms(points) - 2 * rows @ points.T, 0)
