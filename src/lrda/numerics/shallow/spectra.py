"""Symmetric eigenproblems: principal axes, kernel features and pencils with a low-rank update."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh
from sklearn.metrics.pairwise import rbf_kernel

from lrda.numerics.shallow.steps import KernelFeatures, reciprocal, sample_rows, unit_length
from lrda.threads import one_blas_thread

_LANCZOS_RESTARTS = 30


class Spectrum(NamedTuple):
    """Eigenvalues in falling order, and one eigenvector a column."""

    values: np.ndarray
    vectors: np.ndarray


def top_eigenpairs(matrix: np.ndarray | LinearOperator, k: int | None = None) -> Spectrum:
    """The k largest eigenpairs of a positive semi-definite matrix, or all of them.

    Eigenvalues that are zero to rounding are dropped, but one pair always remains.
    """
    values, vectors = _ascending_eigenpairs(matrix, min(k or matrix.shape[0], matrix.shape[0]))
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    floor = values[0] * max(1e-10, 8 * np.finfo(values.dtype).eps)
    rank = max(1, np.count_nonzero(values > floor))
    return Spectrum(values[:rank], with_fixed_signs(vectors[:, :rank]))


def _ascending_eigenpairs(
    matrix: np.ndarray | LinearOperator, k: int
) -> tuple[np.ndarray, np.ndarray]:
    size = matrix.shape[0]
    if size > 200 + 4 * k:
        start = np.random.default_rng(0).normal(size=(size,)).astype(matrix.dtype)
        # Lanczos stalls on clustered eigenvalues; the dense solver below does not.
        with suppress(ArpackError), one_blas_thread():
            return eigsh(matrix, k, which="LA", v0=start, tol=1e-8, maxiter=_LANCZOS_RESTARTS)
    dense = matrix if isinstance(matrix, np.ndarray) else matrix @ np.eye(size)
    # SciPy's is faster, which for a small matrix does not pay for waking its own thread pool.
    values, vectors = np.linalg.eigh(dense) if size <= 1000 else linalg.eigh(dense, driver="evd")
    return values[-k:], vectors[:, -k:]


def with_fixed_signs(vectors: np.ndarray) -> np.ndarray:
    """Columns flipped so that the largest entry of each is positive."""
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])]
    return np.ascontiguousarray(np.where(largest < 0, -vectors, vectors))


def row_space(X: np.ndarray, k: int | None = None) -> Spectrum:
    """The eigenpairs of X'X, found on the smaller side of X."""
    if X.shape[1] <= X.shape[0]:
        return top_eigenpairs(X.T @ X, k)
    values, vectors = top_eigenpairs(X @ X.T, k)
    return Spectrum(values, with_fixed_signs(unit_length(vectors.T @ X).T))


def centred(X: np.ndarray) -> np.ndarray:
    return X - X.mean(axis=0, dtype=np.float64).astype(X.dtype)


def principal_axes(X: np.ndarray, k: int | None = None) -> Spectrum:
    """The eigenpairs of the scatter of X about its mean."""
    return row_space(centred(X), k)


def fit_kernel_features(X: np.ndarray, gamma: float, n_landmarks: int, seed: int) -> KernelFeatures:
    """Nyström features on a sample of the rows. They are exact if the sample is all of them."""
    landmarks = X[sample_rows(len(X), n_landmarks, seed)].astype(np.float64)
    values, vectors = top_eigenpairs(rbf_kernel(landmarks, gamma=gamma))
    return KernelFeatures(landmarks, gamma, vectors / np.sqrt(values))


class UpdatedPencil(NamedTuple):
    """Solutions w = J @ weights - B⁻¹U' @ correction, scaled to w'(B + U'QU)w = 1."""

    values: np.ndarray
    weights: np.ndarray
    correction: np.ndarray


def solve_updated_pencil(
    diagonal: np.ndarray, coupling: np.ndarray, overlap: np.ndarray, Q: np.ndarray, k: int
) -> UpdatedPencil:
    """The k largest solutions of GG'w = θ (B + U'QU) w, where only U and Q change between calls.

    With J = B⁻¹G, the caller has rotated G so that G'J = diag(`diagonal`), and passes
    `coupling` = UJ and `overlap` = UB⁻¹U'. By Woodbury's identity the θ are the eigenvalues of a
    diagonal matrix minus one of the rank of Q, which costs next to nothing to apply.
    """
    core = np.linalg.solve(np.eye(len(Q)) + Q @ overlap, Q)
    pull = (core + core.T) / 2 @ coupling

    def apply(vectors: np.ndarray) -> np.ndarray:
        return (diagonal * vectors.T).T - coupling.T @ (pull @ vectors)

    operator = LinearOperator((len(diagonal),) * 2, matvec=apply, matmat=apply, dtype=np.float64)
    values, vectors = top_eigenpairs(operator, k)
    weights = vectors * reciprocal(np.sqrt(values))
    return UpdatedPencil(values, weights, pull @ weights)
