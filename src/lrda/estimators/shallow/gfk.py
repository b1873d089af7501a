"""Geodesic flow kernel."""

from lrda.estimators.parameters import choice, count, with_parameters
from lrda.estimators.shallow.base import ClassifiedMethod, Task
from lrda.numerics.shallow.spectra import principal_axes
from lrda.numerics.shallow.steps import Project, Step
from lrda.numerics.shallow.subspaces import agreeing_dimension, geodesic_map, pls_basis


@with_parameters
class GFK(ClassifiedMethod):
    """Distances averaged over all subspaces on the geodesic from the source's to the target's.

    Gong, Shi, Sha and Grauman, "Geodesic flow kernel for unsupervised domain adaptation", CVPR
    2012.

    Parameters
    ----------
    n_components : int or "auto", default "auto"
        The size of the subspaces. "auto" is the paper's subspace disagreement rule, but at least
        the number of classes.
    basis : {"pls", "pca"}, default "pls"
        The source's subspace: by partial least squares on its labels, or its principal axes.
    """

    n_components: int | str = count("auto")
    basis: str = choice("pls", ("pls", "pca"))

    def _searched_columns(self, n_columns: int) -> int:
        return flow_columns(self.n_components, n_columns)

    def _fit_steps(self, task: Task) -> list[Step]:
        if self.n_components == "auto":
            k = max(agreeing_dimension(task.source, task.target), task.n_classes)
        else:
            k = int(self.n_components)
        flow = geodesic_flow(task, k, self.basis)
        self.n_components_ = flow.matrix.shape[1] // 2
        return [flow, *self._classify(task.through(flow))]


def flow_columns(n_components: int | str, n_columns: int) -> int:
    """At most how wide rows are before or after `geodesic_flow`, which has two columns an axis."""
    n_axes = n_columns if n_components == "auto" else min(int(n_components), n_columns)
    return max(n_columns, 2 * n_axes)


def geodesic_flow(task: Task, k: int, basis: str) -> Project:
    """The map under which Euclidean distances are those of the geodesic flow kernel."""
    if basis == "pls":
        source_axes = pls_basis(task.source, task.one_hot(), k)
    else:
        source_axes = principal_axes(task.source, k).vectors
    return Project(geodesic_map(source_axes, principal_axes(task.target, k).vectors))
