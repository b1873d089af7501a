"""Selective pseudo-labelling by structured prediction."""

import numpy as np

from lrda.estimators.parameters import count, with_parameters
from lrda.estimators.shallow.base import ShallowMethod, Task
from lrda.numerics.shallow.groups import class_groups
from lrda.numerics.shallow.spectra import principal_axes
from lrda.numerics.shallow.spl import (
    Prototypes,
    Sharpen,
    cluster_centres,
    confident_rows,
    locality_projection,
)
from lrda.numerics.shallow.steps import Project, Step, UnitLength, unit_length

# The paper's scores are a softmax of distances between unit vectors, and so nearly uniform.
_SHARPNESS = 12.0


@with_parameters
class SPL(ShallowMethod):
    """Learn a projection that draws rows of one label together, admitting target rows gradually.

    A target row is labelled by the nearest source class mean or target cluster. Wang and Breckon,
    "Unsupervised domain adaptation via structured prediction based selective pseudo-labeling", AAAI
    2020.

    Parameters
    ----------
    n_principal : int or "auto", default "auto"
        The principal components kept first. "auto" is 16 a class, and at least 128.
    n_components : int, default 128
    max_iter : int, default 10
        The rounds of admission, each followed by a new projection.
    """

    n_principal: int | str = count("auto")
    n_components: int = count(128)
    max_iter: int = count(10)

    def _fit_steps(self, task: Task) -> list[Step]:
        k = task.subspace_size(self.n_principal, at_least=128, per_class=16)
        axes = principal_axes(task.stacked(), k).vectors
        self.n_principal_ = axes.shape[1]
        reduction = Project(axes), UnitLength()
        task = task.through(*reduction)
        mean = task.stacked().mean(axis=0)

        def learned(rows: np.ndarray, labels: np.ndarray) -> tuple[list[Step], np.ndarray]:
            """The steps that these rows teach, and their scores of the target."""
            P = locality_projection(rows, labels, task.n_classes, self.n_components)
            self.n_components_ = P.shape[1]
            projection = Project(P, -mean @ P), UnitLength()
            source, _, target, _ = task.through(*projection)
            means = unit_length(class_groups(source, task.labels, task.n_classes).means)
            prototypes = Prototypes(means, unit_length(cluster_centres(target, means)))
            return [*projection, prototypes], prototypes(target)

        steps, scores = learned(task.source, task.labels)
        for done in self._passes(self.max_iter):
            admitted = confident_rows(scores, 1 - done / self.max_iter)
            steps, scores = learned(
                np.vstack([task.source, task.target[admitted]]),
                np.append(task.labels, scores[admitted].argmax(axis=1)),
            )
        return [*reduction, *steps, Sharpen(_SHARPNESS)]
