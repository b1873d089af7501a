"""The whole fit for one target, on rows that fit in memory."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from lrda.numerics.adapter import Adapter, Anchors, SourceFrame
from lrda.numerics.arrays import TINY, one_hot, ramp
from lrda.numerics.embedding import Rows, Space, embed
from lrda.numerics.linear import LinearFit, Offsets, fit_linear
from lrda.numerics.neighbours import agreement, nearest_others, neighbour_graph
from lrda.numerics.problem import Problem, Settings
from lrda.numerics.residual import fit_residual
from lrda.numerics.rotation import fit_rotation, rotated
from lrda.numerics.sampling import rank_in_class
from lrda.numerics.shift import separability
from lrda.numerics.subspace import fit_kernel, graph_space
from lrda.numerics.trust import Context, Evidence, Novelty
from lrda.numerics.views import choose_view

EVIDENCE = (0.17, 0.37)
DISCOUNT = 0.6
FIRMNESS = (0.6, 0.3)
SHARPEN = 0.5
LIN_K = 7
LIN_SMOOTH = 0.7
KEEP = 1.5
WIDTH = 8
GIVEN_WEIGHT = 4.0
SOURCE_TEMPERATURE = 0.1
UNRELATED = 0.15
MAX_ANCHORS = 4096
DEBUG: dict = {}


@dataclass(frozen=True)
class Adaptation:
    adapter: Adapter
    evidence: Evidence
    """Of the target rows of the fit."""
    whitened: bool
    residual_norms: np.ndarray
    shift_after: float
    history: dict[str, list[float]]


@dataclass(frozen=True)
class _Clusters:
    """How far the source's classes follow its neighbourhoods."""

    purity: float
    accuracy: float
    squared_distance: float


def adapt(sources: list[Rows], target: Rows, n_classes: int, settings: Settings) -> Adaptation:
    """Fit both paths and the residual, and label the target."""
    used = sorted(range(len(sources)), key=lambda i: -len(sources[i].y))
    space = _space([sources[i] for i in used], target, n_classes, settings)
    weights = np.ones(1)
    if len(sources) > 1:
        weights = _source_weights(space, [sources[i].y for i in used], target, n_classes)
        ranked = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        used, weights = [used[i] for i in ranked], weights[ranked]
        space = _space([sources[i] for i in used], target, n_classes, settings)
    return finish(space, [sources[i].y for i in used], weights, used, len(sources), target.y, n_classes, settings)


def finish(space, labels_of, weights, used, n_sources, given, n_classes, settings):
    problem = _pooled(space, labels_of, weights, given, n_classes)
    clusters = _clusters(problem, len(labels_of[0]))
    near = _target_neighbours(problem, max(LIN_K, settings.n_neighbors))
    linear = _fit_linear(problem, near, clusters)
    n_labelled = np.count_nonzero(given >= 0)

    smoothness = _smoothness(problem, linear, near) / (max(clusters.purity, 0) + TINY)
    shares, evidence = _target_shares(problem, linear, smoothness, clusters)
    offset = Offsets(problem, linear.path.axes).given(shares) * problem.spherical
    moved = problem.target - offset
    rotations = [
        _rotation(source.rows, y, moved, shares, problem.spherical, settings)
        for source, y in zip(space.sources, labels_of, strict=True)
    ]
    turned = [rotated(source.rows, rotation) for source, rotation in zip(space.sources, rotations, strict=True)]
    aligned = replace(problem, source=problem.placed(np.concatenate([*turned, moved[given >= 0]])), target=problem.placed(moved))
    width = 2.0 if problem.spherical else float(np.clip(WIDTH * clusters.squared_distance, 0.25, 2))
    firmness = FIRMNESS[0] + evidence * (FIRMNESS[1] - FIRMNESS[0])
    kernel = fit_kernel(aligned, near[:, : settings.n_neighbors], shares, firmness, width, settings)

    n_source = len(problem.y) - n_labelled
    shift = separability(problem.placed(problem.source[:n_source]), problem.placed(problem.target))
    kernel_weight = settings.kernel_weight
    if kernel_weight is None:
        kernel_weight = float(expit((clusters.accuracy - linear.source_accuracy + (0.03 if problem.spherical else -0.01)) / 0.015))
    labels = kernel_weight * kernel.labels + (1 - kernel_weight) * linear.labels
    DEBUG.update(l=linear.labels, k=kernel.labels, purity=clusters.purity, knn=clusters.accuracy, lin=linear.source_accuracy, smooth=smoothness, shift=shift, ev=evidence, w=kernel_weight, problem=problem, near=near, linear=linear, aligned=aligned, n=len(labels), c=n_classes)

    columns = np.flatnonzero(space.residual_norms)
    frames: list[SourceFrame | None] = [None] * n_sources
    for i, source, y, rotation, weight in zip(used, space.sources, labels_of, rotations, weights, strict=True):
        residual = fit_residual(source.features, columns, one_hot(y, n_classes)) if len(columns) else None
        frames[i] = SourceFrame(source.embedding, rotation, float(weight), residual)
    unknown = np.zeros(len(labels), np.float32)
    source_labels = linear.source_path.scores(problem.target - linear.offset).argmax(axis=1)
    adapter = Adapter(
        embedding=space.target.embedding,
        sources=frames,
        linear=linear.path,
        source_linear=linear.source_path,
        linear_offset=linear.offset,
        linear_moments=None,
        kernel=kernel.path,
        kernel_offset=offset,
        kernel_weight=kernel_weight,
        residual=fit_residual(space.target.features, columns, labels) if len(columns) else None,
        anchors=Anchors(
            graph_space(aligned.target, kernel.embedded)[:MAX_ANCHORS],
            labels[:MAX_ANCHORS],
            unknown[:MAX_ANCHORS],
            0.6 if problem.spherical else 0.6 * kernel_weight,
            settings.n_neighbors,
        ),
        novelty=Novelty(None),
        context=Context(
            max(linear.source_accuracy, clusters.accuracy),
            float(np.mean(source_labels == labels.argmax(axis=1))),
            kernel_weight,
            shift,
            clusters.purity,
        ),
    )
    heard = labels[near[:, : settings.n_neighbors]].mean(axis=1) if near.size else labels
    return Adaptation(
        adapter,
        adapter.weigh(space.target.features, problem.target, labels, heard, unknown),
        space.whitened,
        space.residual_norms,
        separability(kernel.path.subspace.embed(kernel.path.landmarks.features(aligned.source[:n_source][:: max(1, n_source // 400)])), kernel.embedded),
        kernel.history,
    )


def _space(sources: list[Rows], target: Rows, n_classes: int, settings: Settings) -> Space:
    view_name = settings.view or choose_view(sources[0].X, sources[0].y, target.X)
    return embed(sources, target.X, n_classes, view_name, settings)


def _pooled(space: Space, labels_of: list[np.ndarray], weights: np.ndarray, given: np.ndarray, n_classes: int) -> Problem:
    """All sources as one. Labelled target rows join them, and count for more."""
    known, target = given >= 0, space.target.rows
    spherical = space.target.embedding.view.spherical
    source = np.concatenate([source.rows for source in space.sources])
    y = np.concatenate([*labels_of, given[known]])
    row_weights = np.repeat(np.float32([*weights, GIVEN_WEIGHT]), [*map(len, labels_of), np.count_nonzero(known)])
    labelled = target[known] - spherical * (target.mean(axis=0) - source.mean(axis=0))
    return Problem(np.concatenate([source, labelled]), y, row_weights, target, given, n_classes, spherical)


def _clusters(problem: Problem, n_rows: int) -> _Clusters:
    found = nearest_others(problem.placed(problem.source[: min(n_rows, 4000)]), 5, n_queries=800)
    y, around = problem.y[: len(found.index)], problem.y[found.index]
    votes = sum((1 - rank / 20) * one_hot(column, problem.n_classes) for rank, column in enumerate(around.T))
    accuracy = float(np.mean(np.argmax(votes, axis=1) == y))
    return _Clusters(agreement(y, around), accuracy, float(np.median(found.squared_distance[:, -1])))


def _target_neighbours(problem: Problem, k: int) -> np.ndarray:
    # A few rows are no graph: all would be each other's neighbours.
    k = min(k, len(problem.target) // 10)
    return nearest_others(problem.placed(problem.target - problem.target.mean(axis=0)), k).index


def _fit_linear(problem: Problem, near: np.ndarray, clusters: _Clusters) -> LinearFit:
    smoothing = min(LIN_SMOOTH, max(clusters.purity, 0) + 0.15)
    return fit_linear(problem, neighbour_graph(near[:, :LIN_K]), smoothing, drifts=problem.spherical)


def _smoothness(problem: Problem, linear: LinearFit, near: np.ndarray) -> float:
    """How often the source's classifier gives neighbouring target rows the same label."""
    labels = linear.source_path.scores(problem.target - linear.offset).argmax(axis=1)
    return agreement(labels, labels[near[:, :5]])


def _target_shares(problem: Problem, linear: LinearFit, smoothness: float, clusters: _Clusters) -> tuple[np.ndarray, float]:
    """The class shares to aim for, and the evidence (0 to 1) that they are not the source's."""
    estimated, expected = linear.labels.mean(axis=0), problem.source_shares
    distance = np.abs(estimated - expected).sum() / 2
    # Labels that cut across clean clusters are unreliable, and so are their shares.
    distance -= DISCOUNT * max(0.0, 0.85 - smoothness) * ramp(clusters.purity, 0.7, 0.85)
    evidence = ramp(distance, *EVIDENCE)
    # Errors leak rows into absent classes, so a small share is more likely smaller still.
    trimmed = estimated * np.minimum(estimated / (expected + TINY), 1) ** SHARPEN
    return (1 - evidence) * expected + evidence * trimmed / trimmed.sum(), evidence


def _rotation(rows: np.ndarray, y: np.ndarray, target: np.ndarray, shares: np.ndarray, spherical: bool, settings: Settings) -> np.ndarray:
    if not settings.rotate:
        return np.eye(1, dtype=np.float32)
    # Rows of a class that the target lacks would be paired with another class.
    counts = np.bincount(y, minlength=len(shares))
    wanted = shares * len(y) / (counts + 1)
    kept = rank_in_class(y) < np.round(KEEP * counts * wanted / (shares @ wanted))[y]
    return fit_rotation(rows[kept] if kept.any() else rows, target, spherical=spherical)


def _source_weights(space: Space, labels_of: list[np.ndarray], target: Rows, n_classes: int) -> np.ndarray:
    """How much each source's rows count: 1 for the best, 0 for one unrelated to the target."""
    problems = [
        _pooled(replace(space, sources=[source]), [y], np.ones(1), np.full_like(target.y, -1), n_classes)
        for source, y in zip(space.sources, labels_of, strict=True)
    ]
    near = _target_neighbours(problems[0], LIN_K)
    merits, guesses = [], []
    for problem in problems:
        linear = _fit_linear(problem, near, _clusters(problem, len(problem.y)))
        chance = problem.source_shares.max()
        skill = (linear.source_accuracy - chance) / (1 - chance + TINY)
        merits.append(_smoothness(problem, linear, near) * ramp(skill, 0.05, 0.4))
        guesses.append(linear.labels.argmax(axis=1))
    best = int(np.argmax(merits))
    weights = np.exp((np.array(merits) - merits[best]) / SOURCE_TEMPERATURE)
    for i, y in enumerate(labels_of):
        if len(np.setdiff1d(y, labels_of[best])):
            weights[i] = max(weights[i], 0.5)  # the only teacher of some classes
        else:
            comparable = np.isin(guesses[best], y)
            weights[i] *= i == best or agreement(guesses[best][comparable], guesses[i][comparable]) > UNRELATED
    DEBUG.update(merits=merits, weights=weights)
    return weights
