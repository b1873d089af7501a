"""The linear path: a cautious classifier that assumes nothing about the target's class shares."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, sparse

from lrda.numerics.arrays import TINY, Array, namespace, one_hot, ramp, softmax, unit_rows
from lrda.numerics.moments import Moments, moments_of
from lrda.numerics.neighbours import smoothed
from lrda.numerics.problem import Problem
from lrda.numerics.sampling import rank_in_class

N_AXES = 128
N_ROUNDS = 6
SHRINKAGE = 0.4
TEMPERATURE = 0.2
MAX_TRUST = 0.85
PHI = 0.65
PRIOR = 0.5
REACH = (0.8, 1.0)
_N_FOLDS = 3


@dataclass(frozen=True)
class LinearPath:
    """Scores are `rows @ axes`, made unit length if `cosine`, times `weights`, plus `bias`."""

    axes: Array
    weights: Array
    bias: Array
    cosine: bool

    def scores(self, rows: Array) -> Array:
        mapped = rows[:, : self.axes.shape[0]] @ self.axes
        return (unit_rows(mapped) if self.cosine else mapped) @ self.weights + self.bias


@dataclass(frozen=True)
class LinearFit:
    path: LinearPath
    """Gives logits of target rows from which `offset` was taken."""
    source_path: LinearPath
    """The same, learnt from the source alone."""
    offset: np.ndarray
    labels: np.ndarray
    source_accuracy: float
    """By cross-validation."""


def n_linear_axes(n_classes: int) -> int:
    return max(N_AXES, 2 * n_classes)


def fit_linear(problem: Problem, graph: sparse.csr_array, smoothing: float, *, drifts: bool) -> LinearFit:
    """Label the target, estimating its class shares and, if it `drifts`, its offset."""
    fit = _discriminant if problem.spherical else _logistic
    source_path, held_out = fit(problem)
    sharpness = _sharpness(held_out + 0, problem)
    log_shares = np.log(problem.source_shares + 1e-6)
    accuracy = np.average((held_out * sharpness + log_shares).argmax(axis=1) == problem.y, weights=problem.weights)
    source_path = replace(source_path, weights=source_path.weights * sharpness, bias=source_path.bias * sharpness)
    offsets = Offsets(problem, source_path.axes)
    distrust = 1 - offsets.trust() if drifts else 0.0
    shares, path = problem.source_shares, source_path
    offset = distrust * offsets.given(shares)
    reach = 1.0
    if problem.spherical:
        kept = source_path.scores(problem.target - offset).max(axis=1).mean() / (sharpness * held_out.max(axis=1).mean())
        reach = ramp(kept, *REACH)
    for round_ in range(N_ROUNDS):
        prior = reach * np.log((1 - PRIOR) * problem.source_shares + PRIOR * shares + 1e-6)
        path = replace(path, bias=source_path.bias + prior)
        scores = path.scores(problem.target - offset)
        if not problem.spherical:
            labels = problem.clamped(softmax(scores))
        else:
            spread = float((scores - scores.mean(axis=1, keepdims=True)).std()) + TINY
            labels = problem.clamped(softmax(scores / (TEMPERATURE * spread)))
            labels = problem.sharpened(smoothed(labels, graph, smoothing, 5))
        if round_ == N_ROUNDS - 1:
            break
        shares = labels.mean(axis=0)
        offset = distrust * offsets.given(shares)
        if problem.spherical:
            sums = labels.T @ (problem.target - offset) + offsets.class_means
            centres = unit_rows(sums[:, : len(path.axes)] @ path.axes).T * sharpness
            path = replace(path, weights=PHI * source_path.weights + (1 - PHI) * centres)
    return LinearFit(path, replace(source_path, bias=source_path.bias + log_shares), offset, labels, float(accuracy))


class Offsets:
    """How far the target has moved as a whole, given its class shares."""

    def __init__(self, problem: Problem, axes: np.ndarray) -> None:
        counts = problem.memberships.sum(axis=0)
        self.class_means = problem.memberships.T @ problem.source / (counts[:, None] + 1e-6)
        self._mean = problem.target.mean(axis=0)
        self._gap = self._mean - problem.source_shares @ self.class_means
        within = (problem.source[:500] - self.class_means[problem.y[:500]]) ** 2
        self._noise = within.sum(axis=1).mean() * (1 / len(problem.target) + 1 / len(problem.y))
        self._axes = axes

    def given(self, shares: np.ndarray) -> np.ndarray:
        offset = self._mean - shares.astype(np.float32) @ self.class_means
        return offset * max(0.0, 1 - float(self._noise / (offset @ offset + TINY)))

    def trust(self) -> float:
        """How much of the gap between the means is due to class shares rather than to drift.

        Shares move the mean only within the span of the class means. Drift moves it as much
        along any other axis, which shows how much of it to expect within that span.
        """
        means, gap = (v[..., : len(self._axes)] @ self._axes for v in (self.class_means, self._gap))
        rank = len(means) - 1
        if rank >= len(gap):
            return MAX_TRUST / 2
        span = np.linalg.qr((means[1:] - means[0]).T)[0]
        inside = float(np.sum((gap @ span) ** 2))
        outside = float(gap @ gap) - inside
        return MAX_TRUST * max(0.05, 1 - outside / (len(gap) - rank) / (inside / rank + TINY))


def discriminant_from(moments: Moments) -> LinearPath:
    """Cosines to the class means, once the scatter within classes is whitened."""
    within = (moments.gram - moments.sums.T @ moments.means).astype(np.float64)
    floor = 1e-4 * moments.gram.diagonal().mean() + TINY
    within[np.diag_indices_from(within)] += SHRINKAGE * within.diagonal().mean() + floor
    axes = np.linalg.inv(np.linalg.cholesky(within / moments.counts.sum())).T.astype(np.float32)
    return LinearPath(axes, unit_rows(moments.means @ axes).T, np.zeros(len(moments.counts), np.float32), cosine=True)


def _folds(y: np.ndarray) -> list[np.ndarray]:
    fold = rank_in_class(y) % _N_FOLDS
    return [np.flatnonzero(fold == number) for number in range(_N_FOLDS)]


def _discriminant(problem: Problem) -> tuple[LinearPath, np.ndarray]:
    """The path and its held-out scores on the source."""
    rows = problem.source[:, : n_linear_axes(problem.n_classes)]
    folds = _folds(problem.y)
    parts = [moments_of(rows[fold], problem.memberships[fold]) for fold in folds]
    whole = sum(parts[1:], parts[0])
    held_out = np.empty_like(problem.memberships)
    for fold, part in zip(folds, parts, strict=True):
        # A trace of the fold stays, for classes that have no other row.
        held_out[fold] = discriminant_from(whole + part * -0.999).scores(rows[fold])
    return discriminant_from(whole), held_out


def _logistic(problem: Problem) -> tuple[LinearPath, np.ndarray]:
    """Multinomial logistic regression with the class shares taken out, and held-out scores."""
    n_axes = problem.source.shape[1]
    # The rows have unit mean square length; this gives each axis unit variance on average.
    axes = np.eye(n_axes, dtype=np.float32) * n_axes**0.5
    rows = np.column_stack([problem.source @ axes, np.ones(len(problem.y))])
    penalised = np.r_[np.ones(n_axes), 1e-3][:, None]
    log_shares = np.log(problem.source_shares + 1e-6)

    def solve(memberships: np.ndarray, start: np.ndarray, max_steps: int) -> np.ndarray:
        totals = memberships.sum(axis=1, keepdims=True)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(start.shape)
            proba = softmax(rows @ weights + log_shares)
            value = np.sum(penalised * weights**2) / 2 - np.sum(memberships * np.log(proba))
            gradient = rows.T @ (totals * proba - memberships) + penalised * weights
            return value / len(rows), gradient.ravel() / len(rows)

        options = {"maxiter": max_steps, "gtol": 1e-4}
        return optimize.minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(start.shape)

    weights = np.zeros((n_axes + 1, problem.n_classes))
    held_out = np.empty_like(problem.memberships)
    for fold in _folds(problem.y):
        others = problem.memberships.copy()
        others[fold] = 0
        held_out[fold] = rows[fold] @ solve(others, weights, 30)
    weights = solve(problem.memberships, weights, 100).astype(np.float32)
    return LinearPath(axes, weights[:-1], weights[-1], cosine=False), held_out


def _sharpness(scores: np.ndarray, problem: Problem) -> float:
    """The factor that makes held-out `scores` the best logits."""
    if not problem.spherical:
        return 1.0
    scores, y = scores[:1000], problem.y[:1000]
    log_shares = np.log(problem.source_shares + 1e-6)
    # A little doubt in every label keeps the factor finite for a separable source.
    doubt = 1 / (len(y) + 2)
    truth = one_hot(y, problem.n_classes) * (1 - doubt) + doubt / problem.n_classes
    observed = np.sum(truth * scores)

    def slope(factor: float) -> float:
        return float(np.sum(softmax(factor * scores + log_shares) * scores) - observed)

    return optimize.brentq(slope, 1, 200, rtol=0.02) if slope(1) < 0 < slope(200) else 1.0 if slope(1) >= 0 else 200.0
