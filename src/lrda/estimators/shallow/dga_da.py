"""Discriminative and geometry-aware domain adaptation."""

from typing import ClassVar

import numpy as np

from lrda.estimators.parameters import count, number, with_parameters
from lrda.estimators.shallow.base import Task
from lrda.estimators.shallow.cdda import CDDA
from lrda.numerics.arrays import one_hot
from lrda.numerics.shallow.neighbors import NearestProba, affinity_graph, propagate
from lrda.numerics.shallow.steps import Step, run


@with_parameters
class DGADA(CDDA):
    """CDDA whose labels spread over a neighbour graph of both domains: F = (D - αW)⁻¹ Y.

    A new row gets the probabilities of the nearest fitted row. Luo, Chen, Hu, Lu and Wang,
    "Discriminative and geometry-aware unsupervised domain adaptation", IEEE Trans. Cybernetics
    2020. Further parameters are those of `JDA`.

    Parameters
    ----------
    alpha : float, default 0.9
        How far the labels spread. On this sparse graph the paper's 0.99 lets large classes win.
    n_neighbors : int, default 10
    """

    alpha: float = number(0.9, 0, 0.9999)
    n_neighbors: int = count(10)

    _builds_graph: ClassVar[bool] = True

    def _pseudo_labels(self, projected: Task) -> np.ndarray:
        spread = self._spread(projected, super()._pseudo_labels(projected))
        return spread[len(projected.source) :].argmax(axis=1)

    def _classify(self, task: Task) -> list[Step]:
        labels = run(super()._classify(task), task.target).argmax(axis=1)
        spread = np.maximum(self._spread(task, labels), 1e-12)
        # Reversed, a target row comes before any source row that equals it, and wins the tie.
        proba = spread / spread.sum(axis=1, keepdims=True)
        return [NearestProba(task.stacked()[::-1], proba[::-1])]

    def _spread(self, task: Task, target_labels: np.ndarray) -> np.ndarray:
        graph = affinity_graph(task.stacked(), self.n_neighbors, loops=False, cosine=False)
        seeds = one_hot(np.append(task.labels, target_labels), task.n_classes, task.source.dtype)
        return propagate(graph, seeds, self.alpha)
