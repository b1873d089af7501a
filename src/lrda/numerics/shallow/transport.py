"""Optimal transport between uniformly weighted domains. POT solves each linear problem.

POT is imported on first use: it is slow to import, and a fitted model does not need it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from lrda.numerics.shallow.steps import reciprocal

_SINKHORN_STEPS = 200
_LARGEST_EXPONENT = 500
_MARGINAL_ERROR = 1e-3
_TOLERANCE = 1e-5


class ExactPlan(NamedTuple):
    plan: np.ndarray
    potentials: tuple[np.ndarray, np.ndarray]


def ground_cost(X_source: np.ndarray, X_target: np.ndarray) -> np.ndarray:
    """Squared distances divided by the largest, in float64."""
    centre = X_source.mean(axis=0)
    cost = euclidean_distances(X_source - centre, X_target - centre, squared=True)
    return np.divide(cost, cost.max() or 1, dtype=np.float64)


def exact_plan(cost: np.ndarray, start: ExactPlan | None = None) -> ExactPlan:
    """The cheapest plan, by the network simplex. A similar problem's plan speeds it up."""
    from ot import emd, unif

    potentials = start.potentials if start else None
    plan, log = emd(*map(unif, cost.shape), cost, 2**31 - 1, log=True, potentials_init=potentials)
    return ExactPlan(plan, (log["u"], log["v"]))


def group_lasso_plan(
    cost: np.ndarray, counts: np.ndarray, entropy: float, group_weight: float, steps: Iterable[int]
) -> np.ndarray:
    """Minimise <γ, cost> + entropy Σ γ log γ + group_weight Σ_jc |γ[rows of class c, j]|.

    The rows are sorted by class, `counts[c]` of each. The generalised conditional gradient method
    takes `steps` from the uniform plan, or fewer once the value settles.
    """
    from ot.optim import line_search_armijo

    bounds = np.cumsum(counts)[:-1]

    def block_norms(plan: np.ndarray) -> np.ndarray:
        return np.sqrt([np.einsum("ij,ij->j", block, block) for block in np.split(plan, bounds)])

    def objective(plan: np.ndarray) -> float:
        negative_entropy = np.vdot(plan, np.log(np.maximum(plan, 1e-300)))
        value = np.vdot(plan, cost) + entropy * negative_entropy
        return float(value + group_weight * block_norms(plan).sum())

    plan = np.full(cost.shape, 1 / cost.size)
    value, scalings = objective(plan), None
    for _ in steps:
        linearized = np.repeat(group_weight * reciprocal(block_norms(plan)), counts, axis=0)
        linearized *= plan
        linearized += cost
        trial, scalings = _sinkhorn(linearized, entropy, scalings)
        direction = trial - plan
        gradient = linearized + entropy * (1 + np.log(np.maximum(plan, 1e-300)))
        step, _, reached = line_search_armijo(
            objective, plan, direction, gradient, value, alpha_max=1
        )
        plan, gain, value = plan + step * direction, value - reached, reached
        if gain < _TOLERANCE:
            break
    return plan


@np.errstate(over="ignore")  # In the log domain, POT also reports scalings that overflow.
def _sinkhorn(
    cost: np.ndarray, entropy: float, start: tuple[np.ndarray, np.ndarray] | None
) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The entropic plan, and the logarithms of its scalings, which start the next call."""
    from ot import sinkhorn, unif

    # The log domain is many times slower, so it is kept for costs that would underflow.
    in_logs = cost.max() / entropy > _LARGEST_EXPONENT
    plan, log = sinkhorn(
        *map(unif, cost.shape),
        cost,
        entropy,
        method="sinkhorn_log" if in_logs else "sinkhorn",
        numItermax=_SINKHORN_STEPS,
        stopThr=_MARGINAL_ERROR / np.sqrt(cost.shape[1]),
        warmstart=start,
        log=True,
        warn=False,
    )
    return plan, (log["log_u"], log["log_v"]) if in_logs else (np.log(log["u"]), np.log(log["v"]))
