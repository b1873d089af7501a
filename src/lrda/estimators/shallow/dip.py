"""Domain invariant projection."""

import numpy as np
from scipy.spatial.distance import pdist

from lrda.estimators.parameters import count, number, with_parameters
from lrda.estimators.shallow.base import ClassifiedMethod, Task
from lrda.numerics.shallow.dip import descend, invariance_objective
from lrda.numerics.shallow.groups import within_scatter
from lrda.numerics.shallow.spectra import principal_axes
from lrda.numerics.shallow.steps import Project, Step, sample_rows


@with_parameters
class DIP(ClassifiedMethod):
    """The orthonormal W that minimises a Gaussian-kernel MMD plus the within-class variance.

    Baktashmotlagh, Harandi, Lovell and Salzmann, "Unsupervised domain adaptation by domain
    invariant projection", ICCV 2013. The kernel's width σ is the source's median squared distance.

    Parameters
    ----------
    n_components : int or "auto", default "auto"
        "auto" is twice the number of classes, and at least 30.
    compactness : float, default 4
        The source's within-class variance weighs compactness / σ. 0 is plain DIP, more is DIP-CC.
    search_factor : float, default 3
        W lies among the leading `search_factor * n_components` principal axes. Nothing else keeps
        it from directions without variance.
    max_rows : int, default 1000
        The MMD, whose cost is quadratic, uses a sample of at most this many rows of each domain.
    max_iter : int, default 3
        Steps from the principal axes. Accuracy falls on the way to the optimum, which discards
        variance.
    random_state : int, default 0
    """

    n_components: int | str = count("auto")
    compactness: float = number(4.0)
    search_factor: float = number(3.0, 1)
    max_rows: int = count(1000, 2)
    max_iter: int = count(3)
    random_state: int = count(0, 0)

    def _fit_steps(self, task: Task) -> list[Step]:
        k = task.subspace_size(self.n_components)
        stacked = task.stacked()
        axes = principal_axes(stacked, int(self.search_factor * k)).vectors
        offset = -stacked.mean(axis=0) @ axes
        task = task.through(Project(axes, offset))
        source, target = (
            X[sample_rows(len(X), self.max_rows, self.random_state)]
            for X in (task.source, task.target)
        )
        width = float(np.median(pdist(source, "sqeuclidean"))) or 1.0
        variance = within_scatter(task.source, task.labels, task.n_classes) / len(task.source)
        objective = invariance_objective(source, target, width, self.compactness / width * variance)
        W = np.eye(axes.shape[1], min(k, axes.shape[1]))
        W = descend(objective, W, self._passes(self.max_iter))
        self.n_components_ = W.shape[1]
        return [Project(axes @ W, offset @ W), *self._classify(task.through(Project(W)))]
