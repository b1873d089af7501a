"""Subspace alignment."""

from lrda.estimators.shallow.base import ClassifiedMethod, Task, choice, count, with_parameters
from lrda.numerics.shallow.spectra import principal_axes
from lrda.numerics.shallow.steps import Project, Step


@with_parameters
class SA(ClassifiedMethod):
    """Map the source's principal axes Ps onto the target's Pt by the M nearest to Ps M = Pt.

    Fernando, Habrard, Sebban and Tuytelaars, "Unsupervised visual domain adaptation using subspace
    alignment", ICCV 2013.

    Parameters
    ----------
    n_components : int, default 80
        The number of axes, capped at each domain's rank.
    classifier : {"svm", "1nn"}, default "svm"
    """

    n_components: int = count(80)
    classifier: str = choice("svm", ("1nn", "svm"))

    def _learn(self, task: Task) -> list[Step]:
        source_axes = principal_axes(task.source, self.n_components).vectors
        target_axes = principal_axes(task.target, self.n_components).vectors
        self.n_components_ = target_axes.shape[1]
        aligned = task.source @ (source_axes @ (source_axes.T @ target_axes))
        return [Project(target_axes), *self._classify(task._replace(source=aligned))]
