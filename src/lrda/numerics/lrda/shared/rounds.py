"""Rounds that alternate between the shared subspace and the target's labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, Array, normalised, softmax, squared_norms
from lrda.numerics.lrda.settings import Settings
from lrda.numerics.lrda.shared.anchors import MAX_ANCHORS, Anchors, graph_space
from lrda.numerics.lrda.shared.landmarks import Landmarks
from lrda.numerics.lrda.shared.subspace import Eigenbasis, Subspace, solve_subspace
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.lrda.shift import SHIFT_ROWS, separability
from lrda.numerics.moments import Moments
from lrda.numerics.neighbours import TAPER
from lrda.progress import track
from lrda.records import record

# The first round's and the last's. Starting soft keeps early errors from being learnt.
_TEMPERATURES = (0.85, 0.33)
_RIDGES = (1e-3, 1e-4)
_SMOOTHING = 0.8
_SMOOTHING_STEPS = 11
_REBUILD_EVERY = 5
_FIRMNESS = 0.5
"""Of the pull toward the class shares: 0 is none, 1 enforces them."""


@record("lrda.kernel-path")
class KernelPath:
    landmarks: Landmarks
    subspace: Subspace
    sharpness: float
    class_factors: Array
    source: Moments
    target: Moments

    def proba(self, embedded: Array) -> Array:
        scores = embedded @ self.subspace.directions.T
        return normalised(softmax(scores * self.sharpness) * self.class_factors)

    def refitted(self, source: Moments, target: Moments, settings: Settings) -> KernelPath:
        """The path that these moments give, at the last round's regularisation."""
        basis = Eigenbasis(source, target.gram, target.sums.sum(axis=0), target.counts.sum())
        subspace = solve_subspace(
            basis, basis.turned(source), basis.turned(target), _RIDGES[1], settings
        )
        return replace(self, subspace=basis.restored(subspace), source=source, target=target)


@dataclass(frozen=True)
class KernelFit:
    task: Task
    path: KernelPath
    labels: np.ndarray
    embedded: np.ndarray
    history: dict[str, list[float]]

    def anchors(
        self, labels: np.ndarray, familiarity: np.ndarray, weight: float, n_neighbors: int
    ) -> Anchors:
        """The first target rows. Too few for a graph, they get no `weight`."""
        kept = slice(MAX_ANCHORS)
        rows = graph_space(self.task.target[kept], self.embedded[kept])
        weight *= self.task.n_neighbours(n_neighbors) == n_neighbors
        if len(rows) < min(len(labels), 2 * n_neighbors * self.task.n_classes):
            weight = 0.0  # so few are kept of each class that neighbours would be of others
        return Anchors(rows, labels[kept], familiarity[kept], weight, n_neighbors, TAPER)

    def shift(self) -> float:
        """What is left of the shift in the subspace."""
        psi = self.path.landmarks.features(self.task.source[:SHIFT_ROWS])
        return separability(self.path.subspace.embed(psi), self.embedded)


def run_rounds(
    task: Task,
    landmarks: Landmarks,
    source: Moments,
    graph: sparse.csr_array,
    shares: np.ndarray,
    n_rounds: int,
    settings: Settings,
    start: np.ndarray | None = None,
) -> KernelFit:
    """Label the target from the `source` moments of ψ, pulling its classes toward `shares`.

    The first round learns from the target's probabilities `start` too, if there are any.
    """
    features = landmarks.features(task.target)
    gram = features.T @ features
    basis = Eigenbasis(source, gram, features.sum(axis=0), len(features))
    turned, turned_source = (features - basis.mean) @ basis.basis, basis.turned(source)
    labels = np.zeros((len(features), task.n_classes), np.float32) if start is None else start
    target = Moments(gram, labels.T @ turned, labels.sum(axis=0))
    history: dict[str, list[float]] = {"changed": [], "confidence": [], "discrepancy": []}
    last, first = (_TEMPERATURES[1], _RIDGES[1]), (_TEMPERATURES[0], _RIDGES[0])
    schedule = np.geomspace(last, first, n_rounds)[::-1].tolist()
    for round_ in track(range(n_rounds), "Adapting", n_rounds):
        temperature, ridge = schedule[round_]
        subspace = solve_subspace(basis, turned_source, target, ridge, settings)
        embedded = subspace.embed(turned)
        if round_ and round_ % _REBUILD_EVERY == 0:
            graph = task.graph(graph_space(task.target, embedded), settings.n_neighbors)
        scores = embedded @ subspace.directions.T
        sharpness = 1 / (temperature * float(scores.std()) + TINY)
        proba = softmax(scores * sharpness)
        factors = factors_toward(shares, proba, _FIRMNESS if task.stated_shares is None else 1)
        previous = labels.argmax(axis=1) if round_ else -1
        labels = task.propagated(normalised(proba * factors), graph, _SMOOTHING, _SMOOTHING_STEPS)
        target = Moments(gram, labels.T @ turned, labels.sum(axis=0))
        history["changed"].append(float(np.mean(labels.argmax(axis=1) != previous)))
        history["confidence"].append(float(labels.max(axis=1).mean()))
        history["discrepancy"].append(_discrepancy(turned_source, target, subspace))
    target = replace(target, sums=labels.T @ features)
    path = KernelPath(landmarks, basis.restored(subspace), sharpness, factors, source, target)
    return KernelFit(task, path, labels, embedded, history)


def factors_toward(
    shares: np.ndarray, proba: np.ndarray, firmness: float = 1, n_steps: int = 5
) -> np.ndarray:
    """Column scales that pull the classes' totals toward `shares`: unbalanced Sinkhorn."""
    factors = np.ones(len(shares), dtype=np.float32)
    for _ in range(n_steps):
        totals = (1 / (proba @ factors + 1e-30)) @ proba
        factors = (shares.astype(np.float32) * len(proba) / (totals + 1e-9)) ** firmness
    return factors


def _discrepancy(source: Moments, target: Moments, subspace: Subspace) -> float:
    """The squared class-wise MMD in the subspace, relative to the size of the class means."""
    means = source.means @ subspace.axes
    gaps = target.means @ subspace.axes - means
    return float(
        target.counts @ squared_norms(gaps) / (target.counts @ squared_norms(means) + TINY)
    )
