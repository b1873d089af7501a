"""Multinomial logistic regression on weighted labels, for tables."""

import numpy as np
from scipy import optimize

from lrda.numerics.arrays import softmax


def fit_logistic(
    rows: np.ndarray,
    memberships: np.ndarray,
    log_shares: np.ndarray,
    start: np.ndarray,
    max_steps: int,
) -> np.ndarray:
    """Weights, with the bias as the last row, for logits to which `log_shares` is added.

    The penalty is scikit-learn's default. Unlike there, a class may be absent from a fold.
    """
    rows = np.column_stack([rows, np.ones(len(rows))])
    penalty = np.r_[np.ones(len(start) - 1), 1e-3][:, None]
    totals = memberships.sum(axis=1, keepdims=True)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(start.shape)
        proba = softmax(rows @ weights + log_shares)
        value = np.sum(penalty * weights**2) / 2 - np.sum(memberships * np.log(proba))
        gradient = rows.T @ (totals * proba - memberships) + penalty * weights
        return value / len(rows), gradient.ravel() / len(rows)

    options = {"maxiter": max_steps, "gtol": 1e-4}
    found = optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)
