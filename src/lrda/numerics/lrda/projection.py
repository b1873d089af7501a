"""The leading principal components of several domains, each standardised on its own."""

from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.arrays import TINY, Array, dense

_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Standardised:
    """The matrix (X - mean) * factors, which is never formed. `X` may be sparse."""

    X: Array
    mean: np.ndarray
    variance: np.ndarray
    """Of the columns of `X`."""
    factors: np.ndarray

    def first(self, n_rows: int) -> "Standardised":
        return replace(self, X=self.X[:n_rows])

    def head(self, n_rows: int) -> np.ndarray:
        return (dense(self.X[:n_rows]) - self.mean) * self.factors

    def times(self, axes: np.ndarray) -> np.ndarray:
        axes = axes * self.factors[:, None]
        return self.X @ axes - self.mean @ axes

    def transposed_times(self, columns: np.ndarray) -> np.ndarray:
        product = self.X.T @ columns - np.outer(self.mean, columns.sum(axis=0))
        return self.factors[:, None] * product


def principal_axes(
    domains: list[Standardised], n_components: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Axes (n_features, k), their variances, and each domain's shuffled rows on them."""
    n_rows, n_features = sum(domain.X.shape[0] for domain in domains), len(domains[0].mean)
    if n_features <= 1.5 * n_components:
        span = np.eye(n_features, dtype=np.float32)
    else:
        # Rows already lean to the leading axes, so they start better than random directions.
        start = [domain.head(-(-n_components * domain.X.shape[0] // n_rows)) for domain in domains]
        span = _orthonormal(np.concatenate(start).T)
        span = _orthonormal(sum(domain.transposed_times(domain.times(span)) for domain in domains))
    scores = [domain.times(span) for domain in domains]
    variances, axes = np.linalg.eigh(sum(rows.T @ rows for rows in scores) / n_rows)
    rank = np.count_nonzero(variances > _NEGLIGIBLE * variances.max())
    kept = np.argsort(-variances)[: np.clip(rank, 1, n_components)]
    axes = axes[:, kept]
    return span @ axes, np.maximum(variances[kept], TINY), [rows @ axes for rows in scores]


def _orthonormal(columns: Array) -> np.ndarray:
    """Cholesky QR. The jitter lets dependent columns fade instead of failing."""
    precise = columns.astype(np.float64)
    gram = precise.T @ precise
    gram[np.diag_indices_from(gram)] += 1e-10 * gram.diagonal().max() + 1e-30
    return columns @ np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)
