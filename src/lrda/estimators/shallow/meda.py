"""Manifold embedded distribution alignment."""

from typing import ClassVar

import numpy as np

from lrda.estimators.parameters import count, number, with_parameters
from lrda.estimators.shallow.base import ShallowMethod, Task
from lrda.estimators.shallow.gfk import flow_columns, geodesic_flow
from lrda.numerics.shallow.groups import class_groups
from lrda.numerics.shallow.meda import (
    aligned_weights,
    conditional_share,
    domain_distance,
    fixed_system,
)
from lrda.numerics.shallow.neighbors import nearest_labels
from lrda.numerics.shallow.spectra import fit_kernel_features
from lrda.numerics.shallow.steps import Project, Step, UnitLength
from lrda.numerics.shallow.svm import Softmax


@with_parameters
class MEDA(ShallowMethod):
    """Kernel ridge regression on GFK features, with an MMD term and a graph term.

    For F = Kβ, minimises |Y - F|² on the source + η β'Kβ + F'(λM + ρL)F. Wang, Feng, Chen, Yu,
    Huang and Yu, "Visual domain adaptation with manifold embedded distribution alignment", ACM MM
    2018.

    Parameters
    ----------
    n_components : int or "auto", default "auto"
        The size of GFK's subspaces. "auto" is twice the number of classes, and at least 20.
    mmd_weight, graph_weight, regularization : float, default 10, 1 and 0.1
        λ, ρ and η.
    n_neighbors : int, default 10
    n_landmarks : int, default 1000
        The kernel is approximated on this many rows, so that memory is linear in the rows.
    max_iter : int, default 10
    random_state : int, default 0

    Attributes
    ----------
    conditional_share_ : float
        The paper's μ in the last pass: the part of M that aligns classes rather than domains.
    """

    n_components: int | str = count("auto")
    mmd_weight: float = number(10.0)
    graph_weight: float = number(1.0)
    regularization: float = number(0.1, above=True)
    n_neighbors: int = count(10)
    n_landmarks: int = count(1000)
    max_iter: int = count(10)
    random_state: int = count(0, 0)

    _builds_graph: ClassVar[bool] = True

    def _searched_columns(self, n_columns: int) -> int:
        return flow_columns(self.n_components, n_columns)

    def _fit_steps(self, task: Task) -> list[Step]:
        k = task.subspace_size(self.n_components, at_least=20)
        flow = geodesic_flow(task, k, "pca")
        self.n_components_ = flow.matrix.shape[1] // 2
        embedded = task.through(flow)
        unit = embedded.through(UnitLength())
        points, n_source = unit.stacked(), len(task.source)
        kernel = fit_kernel_features(points, 0.5, self.n_landmarks, self.random_state)
        features = kernel(points)
        system = fixed_system(
            features, points, n_source, self.n_neighbors, self.graph_weight, self.regularization
        )
        source = class_groups(features[:n_source], task.labels, task.n_classes)
        target = features[n_source:]
        distance = domain_distance(embedded.source, embedded.target)
        labels = nearest_labels(unit.target, unit.source, task.labels)
        for _ in self._passes(self.max_iter):
            self.conditional_share_ = conditional_share(
                embedded.source, task.labels, embedded.target, labels, distance
            )
            groups = source.joined(class_groups(target, labels, task.n_classes))
            scores = Project(
                aligned_weights(system, groups, self.conditional_share_, self.mmd_weight)
            )
            previous, labels = labels, scores(target).argmax(axis=1)
            if np.array_equal(labels, previous):
                break
        # The scores are fitted to 0 and 1, half the range of an SVM's.
        return [flow, UnitLength(), kernel, scores, Softmax(8.0)]
