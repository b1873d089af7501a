"""The kernel path: the shared discriminant subspace, and the rounds that label the target in it."""

from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.arrays import (
    TINY,
    Array,
    namespace,
    normalised,
    softmax,
    squared_norms,
    unit_rows,
)
from lrda.numerics.moments import Moments, moments_of
from lrda.numerics.neighbours import nearest, nearest_others, neighbour_graph, smoothed
from lrda.numerics.problem import Problem, Settings
from lrda.numerics.survey import Clusters
from lrda.progress import track

TEMPERATURES = (0.7, 0.25)
RIDGES = (1e-3, 1e-4)
SMOOTHING = 0.8
SMOOTHING_STEPS = 8
REBUILD_EVERY = 5
WHITENING_FLOOR = 0.05
FIRMNESS = 0.6
DENOISE = 30


@dataclass(frozen=True)
class Landmarks:
    """ψ: Nyström features of a Gaussian kernel, centred and of unit length."""

    points: Array
    width: float
    whitening: Array
    centre: Array

    def features(self, rows: Array) -> Array:
        return unit_rows(self.similarities(rows) @ self.whitening - self.centre)

    def similarities(self, rows: Array) -> Array:
        exponent = rows @ (self.points.T * (2 / self.width))
        exponent -= squared_norms(self.points) / self.width
        exponent -= squared_norms(rows)[:, None] / self.width
        return namespace(rows).exp(exponent)


@dataclass(frozen=True)
class Subspace:
    """θ and the fused class directions V."""

    axes: Array
    origin: Array
    directions: Array

    def embed(self, features: Array) -> Array:
        embedded = features @ self.axes - self.origin
        # Two classes have one axis, on which a direction alone would be all or nothing.
        return unit_rows(embedded) if self.axes.shape[1] > 1 else embedded


@dataclass(frozen=True)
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

    def refitted(self, source: Moments, target: Moments, settings: Settings) -> "KernelPath":
        """The path that these moments give, at the last round's regularisation."""
        frame = _Frame(source, target.gram, target.sums.sum(axis=0), target.counts.sum())
        subspace = solve_subspace(
            frame.variances, frame.turned(source), frame.turned(target), RIDGES[1], settings
        )
        return replace(self, subspace=frame.restored(subspace), source=source, target=target)


class _Frame:
    """The centred basis in which Ψ'Ψ of both domains is diagonal."""

    def __init__(
        self, source: Moments, target_gram: np.ndarray, target_sum: np.ndarray, n_target: float
    ) -> None:
        n_rows = source.counts.sum() + n_target
        self.mean = (source.sums.sum(axis=0) + target_sum) / n_rows
        scatter = source.gram + target_gram - n_rows * np.outer(self.mean, self.mean)
        self.variances, self.basis = np.linalg.eigh(scatter)

    def turned(self, moments: Moments) -> Moments:
        return replace(
            moments, sums=(moments.sums - np.outer(moments.counts, self.mean)) @ self.basis
        )

    def restored(self, subspace: Subspace) -> Subspace:
        axes = self.basis @ subspace.axes
        return Subspace(axes, self.mean @ axes, subspace.directions)


@dataclass(frozen=True)
class KernelFit:
    path: KernelPath
    labels: np.ndarray
    embedded: np.ndarray
    history: dict[str, list[float]]


def fit_landmarks(problem: Problem, n_landmarks: int, clusters: Clusters) -> Landmarks:
    width = 2.0 if problem.spherical else float(np.clip(8 * clusters.squared_distance, 0.25, 2))
    n_target = min(len(problem.target), max(n_landmarks // 2, n_landmarks - len(problem.source)))
    # Evenly spaced rows, so that each of several stacked sources has its part.
    spaced = np.unique(np.linspace(0, len(problem.source) - 1, n_landmarks - n_target).astype(int))
    points = np.concatenate([problem.source[spaced], problem.target[:n_target]])
    # A mean of neighbours carries less of a single row's noise into the features.
    both = np.concatenate([problem.source, problem.target])
    k = min(1 + round(DENOISE * (1 - clusters.purity)), 1 + len(both) // 30)
    points = problem.placed(both[nearest(points, both, k).index].mean(axis=1))
    raw = Landmarks(points, width, None, None)
    kernel = raw.similarities(points).astype(np.float64)
    factor = np.linalg.cholesky(kernel + 1e-3 * np.eye(len(points)))
    whitening = np.linalg.inv(factor).T
    centre = raw.similarities(both[:: max(1, len(both) // 1000)]).mean(axis=0) @ whitening
    return Landmarks(points, width, whitening.astype(np.float32), centre.astype(np.float32))


def solve_subspace(
    variances: np.ndarray, source: Moments, target: Moments, ridge: float, settings: Settings
) -> Subspace:
    """Regularised LDA of both domains with a class-wise MMD penalty.

    The class sums are given in the basis where Ψ'Ψ is diagonal and holds `variances`, so a
    round needs no solve larger than classes x classes.
    """
    counts = source.counts + target.counts + 1e-6
    sums = (source.sums + target.sums) / np.sqrt(counts)[:, None]
    inverse = 1 / (np.maximum(variances, 0) + ridge * float(counts.sum()))[:, None]
    axes = inverse * sums.T
    if settings.gamma and target.counts.any():
        strength = np.sqrt(settings.gamma * source.counts * target.counts / counts)
        gaps = (target.means - source.means) * strength[:, None]
        spread = inverse * gaps.T  # Woodbury's identity
        axes -= spread @ np.linalg.solve(
            np.eye(len(gaps), dtype=np.float32) + gaps @ spread, gaps @ axes
        )
    explained, turn = np.linalg.eigh(sums @ axes)
    # Centred classes span one axis fewer than their number.
    explained, turn = np.clip(explained[1:], 1e-4, 1), turn[:, 1:]
    axes = axes @ (turn / np.sqrt(explained * (1 - explained + WHITENING_FLOOR)))
    source_directions = unit_rows(source.means @ axes)
    # One source mean among the target's rows keeps an empty class's direction defined.
    target_directions = unit_rows((target.sums + source.means) @ axes)
    directions = settings.phi * source_directions + (1 - settings.phi) * target_directions
    return Subspace(axes, np.zeros(1, np.float32), directions)


def class_factors(proba: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Column scales that pull the classes' totals toward `shares`: unbalanced Sinkhorn."""
    factors = np.ones(len(shares), dtype=np.float32)
    for _ in range(5):
        totals = (1 / (proba @ factors + 1e-30)) @ proba
        factors = (shares * len(proba) / (totals + 1e-9)) ** FIRMNESS
    return factors


def fit_kernel(
    problem: Problem,
    neighbours: np.ndarray,
    shares: np.ndarray,
    clusters: Clusters,
    settings: Settings,
) -> KernelFit:
    """Alternate between the subspace and the target's labels, from soft labels to firm ones."""
    landmarks = fit_landmarks(problem, settings.n_landmarks, clusters)
    source = moments_of(landmarks.features(problem.source), problem.memberships)
    features = landmarks.features(problem.target)
    gram = features.T @ features
    frame = _Frame(source, gram, features.sum(axis=0), len(features))
    turned, turned_source = (features - frame.mean) @ frame.basis, frame.turned(source)
    graph = neighbour_graph(neighbours)
    labels = np.zeros((len(features), problem.n_classes), dtype=np.float32)
    history: dict[str, list[float]] = {"changed": [], "confidence": [], "discrepancy": []}
    schedule = np.geomspace(
        [TEMPERATURES[1], RIDGES[1]], [TEMPERATURES[0], RIDGES[0]], settings.n_rounds
    )[::-1]
    for round_, (temperature, ridge) in enumerate(
        track(schedule.tolist(), "Adapting", len(schedule))
    ):
        target = Moments(gram, labels.T @ turned, labels.sum(axis=0))
        subspace = solve_subspace(frame.variances, turned_source, target, ridge, settings)
        embedded = subspace.embed(turned)
        if round_ and round_ % REBUILD_EVERY == 0:
            both = graph_space(problem.target, embedded)
            graph = neighbour_graph(nearest_others(both, neighbours.shape[1]).index)
        scores = embedded @ subspace.directions.T
        sharpness = 1 / (temperature * float(scores.std()) + TINY)
        proba = softmax(scores * sharpness)
        factors = class_factors(proba, shares)
        proba = problem.clamped(normalised(proba * factors))
        previous, labels = (
            labels,
            problem.sharpened(smoothed(proba, graph, SMOOTHING, SMOOTHING_STEPS)),
        )
        best = labels.argmax(axis=1)
        history["changed"].append(
            float(np.mean(best != previous.argmax(axis=1))) if round_ else 1.0
        )
        history["confidence"].append(float(labels[np.arange(len(best)), best].mean()))
        history["discrepancy"].append(
            float(
                1
                - np.mean(np.vecdot(embedded, unit_rows(turned_source.means @ subspace.axes)[best]))
            )
        )
    target = Moments(gram, labels.T @ features, labels.sum(axis=0))
    path = KernelPath(landmarks, frame.restored(subspace), sharpness, factors, source, target)
    return KernelFit(path, labels, embedded, history)


def graph_space(rows: Array, embedded: Array) -> Array:
    """Where neighbours are sought: the input and the subspace side by side."""
    return namespace(rows).concat([rows, embedded], axis=1)
