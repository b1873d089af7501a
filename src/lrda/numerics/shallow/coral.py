"""Square roots of ridged covariances, which take one domain's to the other's."""

import numpy as np
from scipy import linalg, special

from lrda.numerics.shallow.spectra import centred, principal_axes
from lrda.numerics.shallow.steps import squared_lengths

_FEW_COLUMNS = 256
_RELATIVE_ERROR = 5e-4
_MAX_CONDITION = 1e3


def recoloured(source: np.ndarray, target: np.ndarray, ridge: float) -> np.ndarray:
    """Xs (Cs + ridge I)^-½ (Ct + ridge I)^½, without a features x features matrix on wide data."""
    n_rows, n_columns = source.shape
    if n_rows < n_columns:
        return _times_power(_times_power(source, source, ridge, -0.5), target, ridge, 0.5)
    rows = centred(source)
    ridged = rows.T @ rows
    ridged /= max(n_rows - 1, 1) * ridge
    ridged[np.diag_indices(n_columns)] += 1
    return source @ _times_power(inverse_root(ridged), target, ridge, 0.5)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """A^-½ of a symmetric A whose eigenvalues are at least 1.

    For a large float32 matrix, a sum of a few shifted inverses takes half the time of an
    eigendecomposition. The shifts are those of Hale, Higham and Trefethen (2008), method 3.
    """
    condition = 2 + float(np.sqrt(max(squared_lengths(matrix).sum() - len(matrix), 0)))
    if matrix.dtype != np.float32 or len(matrix) <= _FEW_COLUMNS or condition > _MAX_CONDITION:
        values, axes = linalg.eigh(matrix, driver="evd", check_finite=False)
        half = axes * np.maximum(values, 1) ** -0.25
        return half @ half.T
    n_shifts = int(np.ceil(np.log(4 / _RELATIVE_ERROR) * np.log(16 * condition) / (2 * np.pi**2)))
    step = special.ellipkm1(1 / condition) / n_shifts
    sn, cn, dn, _ = special.ellipj(step * (np.arange(n_shifts) + 0.5), 1 - 1 / condition)
    weights = 2 / np.pi * step * dn / cn**2
    total = np.zeros_like(matrix, order="F")
    for shift, weight in zip(((sn / cn) ** 2).tolist(), weights.tolist(), strict=True):
        shifted = matrix.T / weight
        shifted[np.diag_indices_from(matrix)] += shift / weight
        # LAPACK reads and writes the upper triangle only.
        factor, _ = linalg.lapack.spotrf(shifted, clean=False, overwrite_a=True)
        total += linalg.lapack.spotri(factor, overwrite_c=True)[0]
    return np.where(np.tri(len(total), dtype=bool), total.T, total)


def mean_column_variance(X_source: np.ndarray, X_target: np.ndarray) -> float:
    """Over both domains, each about its own mean. It is 1 after z-scoring."""
    variances = np.append(*(squared_lengths(centred(X).T) / len(X) for X in (X_source, X_target)))
    return float(variances[variances > 0].mean()) if variances.any() else 1.0


def _times_power(X: np.ndarray, domain: np.ndarray, ridge: float, power: float) -> np.ndarray:
    """X (I + cov(domain) / ridge)^power."""
    scatter, axes = principal_axes(domain)
    gains = (1 + scatter / max(len(domain) - 1, 1) / ridge) ** power - 1
    return X + ((X @ axes) * gains) @ axes.T
