"""The loop of TCA, JDA, CDDA, DGA-DA and DICE: project, label the target, and repeat."""

from typing import NamedTuple

import numpy as np

from lrda.estimators.parameters import choice, count, number, with_parameters
from lrda.estimators.shallow.base import ClassifiedMethod, Task
from lrda.numerics.shallow.groups import Groups, class_groups, marginal_term, unit_norm
from lrda.numerics.shallow.joint import SCALINGS, Directions, joint_directions, scale_directions
from lrda.numerics.shallow.neighbors import nearest_labels
from lrda.numerics.shallow.spectra import fit_kernel_features, principal_axes, row_space
from lrda.numerics.shallow.steps import Project, Step, UnitLength

_LANDMARKS = 500


class JointProblem(NamedTuple):
    """A task on its principal axes, with the settings resolved."""

    task: Task
    scatter: np.ndarray
    k: int
    ridge: float

    def groups(self, pseudo_labels: np.ndarray) -> Groups:
        """The class means of both domains, about the mean of all rows."""
        source, labels, target, n_classes = self.task
        means, counts = class_groups(source, labels, n_classes).joined(
            class_groups(target, pseudo_labels, n_classes)
        )
        return Groups(means - counts @ means / counts.sum(), counts)

    def marginal(self) -> tuple[Groups, np.ndarray]:
        """The groups before there are pseudo-labels, and Q for the domains' means."""
        groups = self.groups(np.zeros(len(self.task.target), dtype=np.intp))
        return groups, unit_norm(marginal_term(groups.counts), groups.counts)

    def solve(self, groups: Groups, Q: np.ndarray, compactness: float = 0) -> Directions:
        return joint_directions(self.scatter, groups, Q, self.ridge, self.k, compactness)


@with_parameters
class JointProjection(ClassifiedMethod):
    """Minimise tr(A'SA) + λ|A|² subject to A'StA = I, and classify the unit-length rows of XA.

    A method says what S is. Memory is linear in the rows.

    Parameters
    ----------
    n_components : int or "auto", default "auto"
        The columns of A, capped at the rank of the data. "auto" is twice the number of classes, and
        at least 30.
    regularization : float
        λ. The MMD matrix has Frobenius norm 1, and the usual values presume unit-length rows.
    kernel : {None, "linear", "rbf"}, default None
        None projects the features themselves. The others project the kernel matrix, which for
        "rbf", exp(-|x - y|²), is approximated on 500 rows.
    scaling : {"unit", "objective", "whiten"}, default "unit"
        The columns of A get length 1, a'(S + λI)a = 1, or a'St a = 1.
    """

    n_components: int | str = count("auto")
    regularization: float = number(1.0, above=True)
    kernel: str | None = choice(None, (None, "linear", "rbf"))
    scaling: str = choice("unit", SCALINGS)

    def _subspace_size(self, task: Task) -> int:
        return task.subspace_size(self.n_components)

    def _searched_columns(self, n_columns: int) -> int:
        if self.kernel != "rbf":
            return n_columns
        return max(n_columns, _LANDMARKS if self.n_components == "auto" else int(self.n_components))

    def _n_passes(self) -> int:
        return 1

    def _first_directions(self, problem: JointProblem) -> Directions:
        return problem.solve(*problem.marginal())

    def _directions(self, problem: JointProblem, groups: Groups) -> Directions:
        """The projection once the target has pseudo-labels."""
        raise NotImplementedError

    def _pseudo_labels(self, projected: Task) -> np.ndarray:
        return nearest_labels(projected.target, projected.source, projected.labels)

    def _fit_steps(self, task: Task) -> list[Step]:
        steps: list[Step] = []
        if self.kernel == "rbf":
            steps = [fit_kernel_features(task.stacked(), 1.0, _LANDMARKS, seed=0)]
            task = task.through(*steps)
        scatter, axes = _axes(task.stacked(), kernelized=self.kernel is not None)
        task = task.through(Project(axes))
        k = self._subspace_size(task)
        problem = JointProblem(task, scatter.astype(np.float64), k, self.regularization)
        directions, labels = self._first_directions(problem), None
        for done in self._passes(self._n_passes()):
            A = scale_directions(directions, scatter, self.scaling).astype(axes.dtype)
            # Unit length would leave only the sign of a single component.
            finish = [UnitLength()] if A.shape[1] > 1 else []
            projected = task.through(Project(A), *finish)
            if done == self._n_passes():
                break
            previous, labels = labels, self._pseudo_labels(projected)
            if previous is not None and np.array_equal(labels, previous):
                break
            directions = self._directions(problem, problem.groups(labels))
        self.n_components_ = A.shape[1]
        return [*steps, Project(axes @ A), *finish, *self._classify(projected)]


def _axes(X: np.ndarray, *, kernelized: bool) -> tuple[np.ndarray, np.ndarray]:
    """The scatter along the principal axes, and the map from rows to those axes."""
    if not kernelized:
        return principal_axes(X)
    # For X = PΣV', projecting the kernel XX' by A is projecting XVΣ by P'A.
    squares, V = row_space(X)
    stretch = V * np.sqrt(squares)
    scatter, axes = principal_axes(X @ stretch)
    return scatter, stretch @ axes
