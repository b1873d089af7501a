"""The chance that a label is right, without target labels.

A logistic model turns label-free signs into that chance. Its weights are fitted by
`benchmarks/trust.py`, which also scores each benchmark with weights fitted without it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from lrda.numerics.lrda.problem import Problem
from lrda.numerics.neighbours import nearest

WEIGHTS = np.array([0.3, 2, 0.6, -1, 0, 0])
RANGE_IN_LOGITS = 0.5
"""Half the width of the range that holds the true accuracy in 80% of tasks."""


@dataclass(frozen=True)
class Context:
    """What the fit as a whole says about how hard the task is."""

    source_accuracy: float
    source_belief: float
    """The mean probability that the source's own classifier gives the final labels."""
    support: float
    """The share of a target row's aligned source neighbours that have its label."""


@dataclass(frozen=True)
class Evidence:
    """What is known of some target rows."""

    labels: np.ndarray
    """Soft, and much too sure."""
    heard: np.ndarray
    """The mean soft labels of each row's neighbours."""
    source_proba: np.ndarray
    familiarity: np.ndarray


def context_of(aligned: Problem, evidence: Evidence, source_accuracy: float) -> Context:
    labels = evidence.labels[:1000].argmax(axis=1)
    around = aligned.y[nearest(aligned.target[:1000], aligned.source, 5).index]
    # A small class cannot fill all five places.
    places = np.clip(np.bincount(aligned.y, minlength=aligned.n_classes), 1, around.shape[1])
    support = np.mean((around == labels[:, None]).sum(axis=1) / places[labels])
    belief = evidence.source_proba[np.arange(len(labels)), labels].mean()
    return Context(source_accuracy, float(belief), float(support))


def signs(evidence: Evidence, context: Context) -> np.ndarray:
    """One row of inputs of the logistic model for each target row."""
    best = np.arange(len(evidence.labels)), evidence.labels.argmax(axis=1)
    of_task = np.array(
        [_log_odds(context.support), context.source_belief, context.source_accuracy, 1]
    )
    of_rows = [_log_odds(evidence.source_proba[best]), evidence.heard[best]]
    return np.column_stack([*of_rows, np.tile(of_task, (len(best[0]), 1))])


def calibrated(evidence: Evidence, context: Context) -> np.ndarray:
    """Probabilities that rank the classes as the labels do, and whose largest is the chance."""
    labels = evidence.labels.astype(np.float64)
    best = np.arange(len(labels)), labels.argmax(axis=1)
    n_classes = labels.shape[1]
    chance = np.maximum(expit(signs(evidence, context) @ WEIGHTS), 1 / n_classes + 1e-3)[:, None]
    others = labels + 0.1 * evidence.source_proba + 1e-9
    others[best] = 0
    others *= (1 - chance) / others.sum(axis=1, keepdims=True)
    # Spread the others evenly, as far as it takes to keep each below the best.
    even, runner_up = (1 - chance) / (n_classes - 1), others.max(axis=1, keepdims=True)
    proba = even + (others - even) * np.clip(
        0.98 * (chance - even) / (runner_up - even + 1e-12), 0, 1
    )
    proba[best] = chance[:, 0]
    return proba


def accuracy_range(
    accuracy: float, n_rows: int, width: float = RANGE_IN_LOGITS
) -> tuple[float, float]:
    """The 80% range: the estimate's own error, and the luck of so few rows."""
    centre = float(_log_odds(accuracy))
    luck = 1.28 * np.sqrt(accuracy * (1 - accuracy) / n_rows)
    below, above = accuracy - expit(centre - width), expit(centre + width) - accuracy
    return max(0.0, float(accuracy - np.hypot(below, luck))), min(
        1.0, float(accuracy + np.hypot(above, luck))
    )


def _log_odds(proba: float | np.ndarray) -> np.ndarray:
    return logit(np.clip(proba, 0.005, 0.995))
