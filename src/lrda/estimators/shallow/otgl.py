"""Optimal transport with a group lasso on the source's classes."""

import numpy as np

from lrda.errors import require_extra
from lrda.estimators.parameters import count, number, with_parameters
from lrda.estimators.shallow.base import ClassifiedMethod, Task
from lrda.estimators.shallow.limits import MAX_PLAN_PAIRS, check_pairs
from lrda.numerics.shallow.steps import Step
from lrda.numerics.shallow.transport import ground_cost, group_lasso_plan


@with_parameters
class OTGL(ClassifiedMethod):
    """Move each source row to the mean of the target rows that the transport plan γ sends it to.

    γ minimises <γ, D> + ε Σ γ log γ + η Σ_jc |γ[rows of class c, j]|, with D the squared distances
    over their maximum. It presumes equal class shares, and takes source x target memory. Courty,
    Flamary, Tuia and Rakotomamonjy, "Optimal transport for domain adaptation", IEEE TPAMI 2017.

    POT's own solver also adds the entropy's gradient to each linear step, and so stops at a
    slightly different plan.

    Parameters
    ----------
    entropy : float, default 0.03
        ε.
    group_weight : float, default 1
        η.
    max_iter : int, default 10
    """

    entropy: float = number(0.03, above=True)
    group_weight: float = number(1.0)
    max_iter: int = count(10)

    def _check_pairs(self, n_source: int, n_target: int, n_columns: int) -> None:
        check_pairs(type(self).__name__, n_source, n_target, MAX_PLAN_PAIRS)

    def _fit_steps(self, task: Task) -> list[Step]:
        require_extra("research", "The method 'otgl'")
        order = np.argsort(task.labels, kind="stable")
        cost = ground_cost(task.source[order], task.target)
        counts, steps = np.bincount(task.labels), self._passes(self.max_iter)
        plan = group_lasso_plan(cost, counts, self.entropy, self.group_weight, steps)
        moved = (plan / plan.sum(axis=1, keepdims=True)).astype(task.target.dtype) @ task.target
        return self._classify(task._replace(source=moved, labels=task.labels[order]))
