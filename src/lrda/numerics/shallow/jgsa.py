"""JGSA's two coupled projections, stacked as w = [a; b].

Maximise w'GG'w relative to w'(B + U'QU)w, where GG' = blockdiag(β Sb, μ Stt) and
B = [[β Sw + λI, -λI], [-λI, (λ + μ)I]] do not depend on the pseudo-labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from lrda.numerics.shallow.groups import (
    Groups,
    class_groups,
    conditional_term,
    marginal_term,
    within_scatter,
)
from lrda.numerics.shallow.spectra import principal_axes, solve_updated_pencil, top_eigenpairs


@dataclass(frozen=True)
class Penalty:
    """B, factored through the Schur complement of its target block."""

    cholesky: np.ndarray
    coupling: float
    variance_weight: float

    def solve(self, right: np.ndarray) -> np.ndarray:
        source, target = np.split(right.astype(self.cholesky.dtype), 2)
        total = self.coupling + self.variance_weight
        a = linalg.cho_solve(
            (self.cholesky, False), source + self.coupling / total * target, check_finite=False
        )
        return np.vstack([a, (target + self.coupling * a) / total])


@dataclass(frozen=True)
class CoupledProblem:
    source: Groups
    penalty: Penalty
    diagonal: np.ndarray
    J: np.ndarray
    """B⁻¹G, with G rotated so that G'J = diag(diagonal)."""


def prepare_coupled(
    X_source: np.ndarray,
    y_source: np.ndarray,
    X_target: np.ndarray,
    n_classes: int,
    coupling: float,
    variance_weight: float,
    scatter_weight: float,
) -> CoupledProblem:
    """All the work that the passes share. The three weights are λ, μ and β."""
    source = class_groups(X_source, y_source, n_classes)
    between = np.sqrt(scatter_weight * source.counts) * (source.means - X_source.mean(axis=0)).T
    variances, axes = principal_axes(X_target)
    G = linalg.block_diag(between.astype(axes.dtype), axes * np.sqrt(variance_weight * variances))
    schur = scatter_weight * within_scatter(X_source, y_source, n_classes)
    schur[np.diag_indices_from(schur)] += coupling * variance_weight / (coupling + variance_weight)
    penalty = Penalty(linalg.cholesky(schur), coupling, variance_weight)
    J = penalty.solve(G)
    diagonal, rotation = top_eigenpairs(G.T @ J)
    return CoupledProblem(source, penalty, diagonal.astype(np.float64), J @ rotation)


def coupled_directions(problem: CoupledProblem, target: Groups, k: int) -> np.ndarray:
    """The k best w for these target class means, scaled to w'(B + U'QU)w = 1."""
    counts = problem.source.joined(target).counts
    marginal_norm = len(target.counts) * (1 / problem.source.counts.sum() + 1 / target.counts.sum())
    Q = (marginal_term(counts) + conditional_term(counts)) / marginal_norm
    J = problem.J
    U = linalg.block_diag(problem.source.means, target.means).astype(J.dtype)
    solved = problem.penalty.solve(U.T)
    pencil = solve_updated_pencil(
        problem.diagonal, (U @ J).astype(np.float64), (U @ solved).astype(np.float64), Q, k
    )
    return J @ pencil.weights.astype(J.dtype) - solved @ pencil.correction.astype(J.dtype)
