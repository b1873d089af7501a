"""Correlation alignment."""

from lrda.estimators.shallow.base import ClassifiedMethod, Task, choice, number, with_parameters
from lrda.numerics.shallow.steps import Step
from lrda.numerics.shallow.subspaces import mean_column_variance, times_covariance_power


@with_parameters
class CORAL(ClassifiedMethod):
    """Whiten the source and give it the target's covariance: Xs (Cs + λI)^-½ (Ct + λI)^½.

    Means are aligned only by the preprocessing. Sun, Feng and Saenko, "Return of frustratingly easy
    domain adaptation", AAAI 2016.

    Parameters
    ----------
    regularization : float or "auto", default "auto"
        λ. "auto" is the mean variance of a column, which is the paper's 1 on z-scored data.
    classifier : {"svm", "1nn"}, default "svm"
    """

    regularization: float | str = number("auto", above=True, auto=True)
    classifier: str = choice("svm", ("1nn", "svm"))

    def _learn(self, task: Task) -> list[Step]:
        if self.regularization == "auto":
            self.regularization_ = mean_column_variance(task.source, task.target)
        else:
            self.regularization_ = float(self.regularization)
        white = times_covariance_power(task.source, task.source, self.regularization_, -0.5)
        coloured = times_covariance_power(white, task.target, self.regularization_, 0.5)
        return self._classify(task._replace(source=coloured))
