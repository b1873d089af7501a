"""DIP: a Gaussian-kernel MMD plus the source's within-class scatter, over orthonormal W."""

from collections.abc import Callable, Iterable

import numpy as np

from lrda.numerics.shallow.steps import row_blocks, squared_lengths

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From W to the value and its gradient."""

_BACKTRACKS = 20
_TOLERANCE = 1e-4


def invariance_objective(
    X_source: np.ndarray, X_target: np.ndarray, width: float, penalty: np.ndarray
) -> Objective:
    """Σ e_i e_j exp(-|(x_i - x_j)W|² / width) + tr(W' penalty W); e is 1/ns or -1/nt."""
    X = np.vstack([X_source, X_target])
    sizes = len(X_source), len(X_target)
    e = np.repeat([1 / sizes[0], -1 / sizes[1]], sizes).astype(X.dtype)[:, None]

    def objective(W: np.ndarray) -> tuple[float, np.ndarray]:
        Z = X @ W.astype(X.dtype)
        lengths, ones = squared_lengths(Z).astype(X.dtype)[:, None], np.ones_like(e)
        left, right = np.hstack([2 * Z, -lengths, -ones]) / width, np.hstack([Z, ones, lengths])
        weighted = e * right[:, :-1]
        sums = np.vstack(
            [np.exp(left[rows] @ right.T) @ weighted for rows in row_blocks(len(X), 8 * len(X))]
        )
        pulls, degrees = np.hsplit(e * sums, [-1])
        penalized = penalty @ W
        value = degrees.sum(dtype=np.float64) + np.sum(W * penalized)
        return float(value), 2 * penalized - 4 / width * X.T @ (degrees * Z - pulls)

    return objective


def descend(objective: Objective, W: np.ndarray, steps: Iterable[int]) -> np.ndarray:
    """Conjugate gradients over subspaces. It takes `steps`, or fewer once the value settles."""
    value, gradient = objective(W)
    gradient = _tangent(W, gradient)
    direction, length = -gradient, 0.5
    for _ in steps:
        size = np.linalg.norm(direction)
        if size < 1e-12:
            break
        slope = np.sum(gradient * direction) / size
        for _ in range(_BACKTRACKS):
            trial = _orthonormal(W + length / size * direction)
            trial_value, trial_gradient = objective(trial)
            if trial_value <= value + 1e-4 * length * slope:
                break
            length /= 2
        else:
            break
        if value - trial_value < _TOLERANCE * value:
            return trial
        W, value, previous = trial, trial_value, gradient
        gradient = _tangent(W, trial_gradient)
        momentum = max(0, np.sum(gradient * (gradient - previous)) / np.sum(previous**2))
        direction = momentum * _tangent(W, direction) - gradient
        if np.sum(direction * gradient) >= 0:
            direction = -gradient
        length *= 1.5
    return W


def _tangent(W: np.ndarray, change: np.ndarray) -> np.ndarray:
    return change - W @ (W.T @ change)


def _orthonormal(W: np.ndarray) -> np.ndarray:
    Q, R = np.linalg.qr(W)
    return Q * np.sign(np.diag(R))
