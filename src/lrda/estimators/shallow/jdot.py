"""Joint distribution optimal transport."""

import numpy as np

from lrda.errors import require_extra
from lrda.estimators.parameters import count, number, with_parameters
from lrda.estimators.shallow.base import ShallowMethod, Task, svm_cost
from lrda.estimators.shallow.limits import MAX_PLAN_PAIRS, check_pairs
from lrda.numerics.shallow.steps import Step
from lrda.numerics.shallow.svm import Softmax, fit_svm, hinge_losses
from lrda.numerics.shallow.transport import exact_plan, ground_cost


@with_parameters
class JDOT(ShallowMethod):
    """Alternate an exact transport plan γ and a linear SVM f on the target.

    Minimises Σ γ_ij (α D_ij + loss(y_i, f(x_j))) plus the SVM's penalty, with D the squared
    distances over their maximum. It presumes equal class shares, and takes source x target memory.
    Courty, Flamary, Habrard and Rakotomamonjy, "Joint distribution optimal transportation for
    domain adaptation", NeurIPS 2017.

    Parameters
    ----------
    alpha : float, default 10
    cost : float or "auto", default "auto"
        The SVM's C. "auto" is 0.1 over the mean squared length of the rows.
    max_iter : int, default 10
    tol : float, default 0.005
        Stop when less than this share of the transported labels has moved.
    """

    alpha: float = number(10.0, above=True)
    cost: float | str = number("auto", above=True)
    max_iter: int = count(10)
    tol: float = number(0.005)

    def _check_pairs(self, n_source: int, n_target: int, n_columns: int) -> None:
        check_pairs(type(self).__name__, n_source, n_target, MAX_PLAN_PAIRS)

    def _fit_steps(self, task: Task) -> list[Step]:
        require_extra("research", "The method 'jdot'")
        self.cost_ = svm_cost(self.cost, task.target, on_unit_rows=0.1)
        distances = self.alpha * ground_cost(task.source, task.target)
        transport, svm = exact_plan(distances), None
        shares = np.zeros((len(task.target), task.n_classes))
        for done in self._passes(self.max_iter):
            previous, shares = shares, len(task.target) * (transport.plan.T @ task.one_hot())
            svm = fit_svm(task.target, shares, self.cost_, start=svm)
            moved = np.abs(shares - previous).sum() / 2
            if done == self.max_iter or moved <= self.tol * len(shares):
                break
            losses = hinge_losses(svm(task.target))[task.labels]
            transport = exact_plan(distances + losses, transport)
        assert svm is not None
        return [svm, Softmax()]
