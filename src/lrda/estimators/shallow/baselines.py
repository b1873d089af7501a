"""Classifiers trained on the source alone."""

from typing import ClassVar

from lrda.estimators.parameters import number, with_parameters
from lrda.estimators.shallow.base import ShallowMethod, Task, nearest_label, svm_cost
from lrda.numerics.shallow.steps import Step
from lrda.numerics.shallow.svm import Softmax, fit_svm


@with_parameters
class NearestNeighbor(ShallowMethod):
    """The label of the nearest source row, by Euclidean distance. The model holds the source."""

    _adapts: ClassVar[bool] = False

    def _fit_steps(self, task: Task) -> list[Step]:
        return nearest_label(task)


@with_parameters
class SVM(ShallowMethod):
    """A linear one-vs-rest SVM with the squared hinge loss: LIBLINEAR's model.

    Parameters
    ----------
    cost : float or "auto", default "auto"
        The weight C of the loss. "auto" is 1 over the mean squared length of the rows.
    """

    cost: float | str = number("auto", above=True)

    _adapts: ClassVar[bool] = False

    def _searched_columns(self, n_columns: int) -> int:
        return 0

    def _fit_steps(self, task: Task) -> list[Step]:
        self.cost_ = svm_cost(self.cost, task.source)
        return [fit_svm(task.source, task.one_hot(), self.cost_), Softmax()]
