"""The leading principal components of several domains, each standardised on its own."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, Array, dense, one_hot, squared_norms
from lrda.numerics.sampling import rank_in_class

_NEGLIGIBLE = 1e-6
_MISSED_SHARE = 0.06
_VARIANCE_FLOOR = 0.1


@dataclass(frozen=True)
class Standardised:
    """The matrix (X - mean) * factors, which is never formed. `X` may be sparse."""

    X: Array
    mean: np.ndarray
    variance: np.ndarray
    """Of the columns of `X`."""
    factors: np.ndarray

    def first(self, n_rows: int) -> Standardised:
        return replace(self, X=self.X[:n_rows])

    def head(self, n_rows: int) -> np.ndarray:
        return (dense(self.X[:n_rows]) - self.mean) * self.factors

    def times(self, axes: np.ndarray) -> np.ndarray:
        axes = axes * self.factors[:, None]
        return self.X @ axes - self.mean @ axes

    def transposed_times(self, columns: np.ndarray) -> np.ndarray:
        product = self.X.T @ columns - np.outer(self.mean, columns.sum(axis=0))
        return self.factors[:, None] * product


def column_moments(X: Array) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each column of features."""
    from sklearn.utils.sparsefuncs import mean_variance_axis

    if sparse.issparse(X):
        return mean_variance_axis(X, axis=0)
    mean = np.full(len(X), 1 / len(X), np.float32) @ X
    return mean, np.maximum(np.einsum("ij,ij->j", X, X) / len(X) - mean**2, 0)


def zscore_factors(variance: np.ndarray) -> np.ndarray:
    """What gives each column unit variance. Almost empty columns are not blown up."""
    return 1 / np.sqrt(variance + _VARIANCE_FLOOR * variance.mean() + TINY)


def principal_axes(
    domains: list[Standardised], n_components: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Axes (n_features, k), and each domain's shuffled rows on them."""
    n_rows, n_features = sum(domain.X.shape[0] for domain in domains), len(domains[0].mean)
    if n_features <= 1.5 * n_components:
        span = np.eye(n_features, dtype=np.float32)
    else:
        # Rows already lean to the leading axes, so they start better than random directions.
        start = [domain.head(-(-n_components * domain.X.shape[0] // n_rows)) for domain in domains]
        span = np.concatenate(start).T
        # Rows that repeat would leave directions that rounding alone decides.
        noise = np.random.default_rng(0).random(span.shape, np.float32) - 0.5
        span = _orthonormal(
            span + 0.1 * np.sqrt(squared_norms(span).mean() / span.shape[1]) * noise
        )
        span = _orthonormal(sum(domain.transposed_times(domain.times(span)) for domain in domains))
    scores = [domain.times(span) for domain in domains]
    variances, axes = np.linalg.eigh(sum(rows.T @ rows for rows in scores) / n_rows)
    rank = np.count_nonzero(variances > _NEGLIGIBLE * variances.max())
    kept = np.argsort(-variances)[: np.clip(rank, 1, n_components)]
    axes = axes[:, kept]
    return span @ axes, [rows @ axes for rows in scores]


def _orthonormal(columns: Array) -> np.ndarray:
    """Cholesky QR. The jitter lets dependent columns fade instead of failing."""
    precise = columns.astype(np.float64)
    gram = precise.T @ precise
    gram[np.diag_indices_from(gram)] += 1e-10 * gram.diagonal().max() + 1e-30
    return columns @ np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)


def class_axes(
    domains: list[Standardised], y: np.ndarray, n_components: int, most_components: int
) -> tuple[np.ndarray, list[np.ndarray]]:
    """`principal_axes`, with more of them or with class means if they miss part of the classes.

    That happens when the first domain's classes differ faintly in each of many noisy columns.
    """
    members, odd = one_hot(y, y.max() + 1), (rank_in_class(y) % 2 == 1)[:, None]
    counts = np.maximum(members.sum(axis=0), 1)
    halves = np.split(
        domains[0].transposed_times(np.hstack([members * odd, members * ~odd])), 2, axis=1
    )
    for size in sorted({n_components, most_components}):
        axes, scores = principal_axes(domains, size)
        outside = [half - axes @ (axes.T @ half) for half in halves]
        # The noise of two halves is independent, so their product measures the signal alone.
        whole, missed = (np.sum(first * second / counts) for first, second in (halves, outside))
        chance = np.linalg.norm(outside[0] * outside[1] / counts)
        if missed <= max(_MISSED_SHARE * whole, 4 * chance):
            return axes, scores
    return _led_by_means(domains, y, axes, scores, (outside[0] + outside[1]) / counts, counts)


def _led_by_means(
    domains: list[Standardised],
    y: np.ndarray,
    axes: np.ndarray,
    scores: list[np.ndarray],
    means: np.ndarray,
    counts: np.ndarray,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """`means` are the parts of the class means that lie outside the `axes`."""
    lengths, turn = np.linalg.eigh(means.T @ means)
    kept = lengths > 1e-3 * lengths.max()
    turn = turn[:, kept] / np.sqrt(lengths[kept])
    extra = [domain.times(means @ turn) for domain in domains]
    # Each row is part of its own class's mean. Take that out, so that it looks like a new row.
    left = domains[0].variance @ domains[0].factors ** 2 - squared_norms(scores[0]).mean()
    extra[0] -= (left / counts)[y, None] * turn[y]
    rest = slice(max(axes.shape[1] - turn.shape[1], axes.shape[1] // 4))
    joined = [np.hstack([new, old[:, rest]]) for new, old in zip(extra, scores, strict=True)]
    return np.hstack([means @ turn, axes[:, rest]]), joined
