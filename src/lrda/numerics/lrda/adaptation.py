"""The whole fit for one target, on rows that fit in memory."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

from lrda.numerics.arrays import Array, dense, ramp
from lrda.numerics.lrda.adapter import (
    MAX_ANCHORS,
    Adapter,
    Anchors,
    Blend,
    SourceFrame,
    with_residual,
)
from lrda.numerics.lrda.borders import Borders, fit_borders
from lrda.numerics.lrda.embedding import Embedded, Rows, Space, embed
from lrda.numerics.lrda.kernel import KernelFit, fit_kernel, graph_space
from lrda.numerics.lrda.landmarks import Landmarks, fit_landmarks
from lrda.numerics.lrda.linear import LinearFit, fit_linear
from lrda.numerics.lrda.novelty import fit_novelty
from lrda.numerics.lrda.offsets import offset_given
from lrda.numerics.lrda.problem import Problem, Settings
from lrda.numerics.lrda.residual import fit_residual
from lrda.numerics.lrda.rotation import fit_rotation, rotated, rows_in_shares
from lrda.numerics.lrda.shift import SHIFT_ROWS, separability
from lrda.numerics.lrda.survey import (
    Clusters,
    measure_clusters,
    pooled,
    source_weights,
    target_neighbours,
    target_shares,
)
from lrda.numerics.lrda.trust import Context, Evidence, overlap, support_of
from lrda.numerics.lrda.updating import Statistics, bordered_moments, refitted, source_statistics
from lrda.numerics.lrda.views import choose_view
from lrda.numerics.moments import moments_of

_RAW_ANCHORS = 1000


@dataclass(frozen=True)
class Adaptation:
    adapter: Adapter
    evidence: Evidence
    """Of the target rows of the fit."""
    whitened: bool
    residual_norms: np.ndarray
    feature_shift: np.ndarray
    shift_before: float
    shift_after: float
    history: dict[str, list[float]]


def adapt(sources: list[Rows], target: Rows, n_classes: int, settings: Settings) -> Adaptation:
    """Fit the shared paths and the residual, and label the target."""
    space, used, weights = _space_of_related(sources, target, n_classes, settings)
    problem = pooled(space.sources, weights, space.target, n_classes)
    clusters = measure_clusters(space.sources[0], problem)
    neighbours = target_neighbours(problem, settings.n_neighbors, clusters.purity)
    linear = fit_linear(problem, neighbours, clusters.purity)

    shares = target_shares(problem, linear)
    offset = problem.spherical * offset_given(shares, problem.target, linear.teacher.moments)
    rotations, aligned = _aligned(problem, space.sources, offset, shares, clusters, settings)
    frames: list[SourceFrame | None] = [None] * len(sources)
    for i, source, rotation, weight in zip(used, space.sources, rotations, weights, strict=True):
        frames[i] = SourceFrame(source.embedding, rotation, float(weight))

    shift = separability(
        problem.placed(space.sources[0].rows[:SHIFT_ROWS]),
        problem.placed(problem.target[:SHIFT_ROWS]),
    )
    closest = neighbours[:, : settings.n_neighbors]
    landmarks, borders = (
        fit_landmarks(aligned, settings.n_landmarks, clusters),
        fit_borders(aligned),
    )
    whole = _whole_sources(sources, frames, problem, aligned, landmarks, borders)
    moments = (
        whole.kernel
        if whole
        else bordered_moments(landmarks, borders, aligned.source, aligned.memberships)
    )
    kernel = fit_kernel(aligned, landmarks, moments, closest, shares, shift, settings)

    blend = _blend(clusters, linear, shift, problem.spherical, settings)
    labels = problem.clamped(blend.of(kernel.labels, linear.labels, linear.source_proba))
    residual = fit_residual(space.target.features, np.flatnonzero(space.residual_norms), labels)
    final = problem.clamped(with_residual(labels, residual, space.target.features))
    novelty, familiarity = fit_novelty(
        problem, linear.teacher.moments.means, linear.offset, neighbours
    )
    heard = labels[closest].mean(axis=1) if closest.size else labels
    evidence = Evidence(final, heard, linear.source_proba, familiarity)

    hearing = 0.6 * (1 if problem.spherical else blend.kernel) * (neighbours.shape[1] >= 5)
    adapter = Adapter(
        embedding=space.target.embedding,
        sources=frames,
        teacher=linear.teacher,
        log_source_shares=problem.log_shares,
        linear=linear.path,
        linear_offset=linear.offset,
        target_moments=moments_of(problem.target, labels),
        kernel=kernel.path,
        kernel_offset=offset,
        blend=blend,
        residual=residual,
        anchors=Anchors(
            rows=graph_space(aligned.target[:MAX_ANCHORS], kernel.embedded[:MAX_ANCHORS]),
            labels=labels[:MAX_ANCHORS],
            familiarity=familiarity[:MAX_ANCHORS],
            weight=hearing,
            n_neighbors=settings.n_neighbors,
            raw=dense(target.X[:_RAW_ANCHORS]) if space.target.embedding.view.per_column else None,
        ),
        novelty=novelty,
        context=Context(
            source_accuracy=max(linear.teacher.accuracy, clusters.accuracy),
            purity=clusters.purity,
            paths_agree=overlap(linear.labels, kernel.labels),
            support=support_of(aligned, final),
        ),
    )
    before, after = _shifts(space, sources[used[0]].X, aligned, kernel)
    return Adaptation(
        refitted(adapter, whole, None, settings) if whole else adapter,
        evidence,
        space.whitened,
        space.residual_norms,
        space.feature_shift,
        before,
        after,
        kernel.history,
    )


def _space_of_related(
    sources: list[Rows], target: Rows, n_classes: int, settings: Settings
) -> tuple[Space, list[int], np.ndarray]:
    """The space of the sources that are related to the target, their numbers and weights."""

    def space_of(used: list[int]) -> Space:
        first = sources[used[0]]
        view_name = settings.view or choose_view(first.X, first.y, target.X)
        return embed([sources[i] for i in used], target, n_classes, view_name, settings)

    used = sorted(range(len(sources)), key=lambda i: -len(sources[i].y))
    space = space_of(used)
    if len(sources) == 1:
        return space, used, np.ones(1)
    weights = source_weights(space.sources, space.target, n_classes)
    ranked = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    related = [used[i] for i in ranked]
    return space if related == used else space_of(related), related, weights[ranked]


def _aligned(
    problem: Problem,
    sources: list[Embedded],
    offset: np.ndarray,
    shares: np.ndarray,
    clusters: Clusters,
    settings: Settings,
) -> tuple[list[np.ndarray], Problem]:
    """Each source's rotation, and the problem with all domains laid on each other."""
    target = problem.target - offset
    rotations = [
        fit_rotation(
            source.rows[rows_in_shares(source.y, shares)],
            target,
            clusters.purity,
            spherical=problem.spherical,
        )
        if settings.rotate
        else np.eye(1, dtype=np.float32)
        for source in sources
    ]
    turned = [
        rotated(source.rows, rotation) for source, rotation in zip(sources, rotations, strict=True)
    ]
    source = np.concatenate([*turned, target[problem.given >= 0]])
    return rotations, replace(problem, source=problem.placed(source), target=problem.placed(target))


def _whole_sources(
    sources: list[Rows],
    frames: list[SourceFrame | None],
    problem: Problem,
    aligned: Problem,
    landmarks: Landmarks,
    borders: Borders,
) -> Statistics | None:
    """Of all source rows and the labelled target rows. None if the samples hold them all."""
    if not any(source.total for source in sources):
        return None
    given = slice(len(problem.y) - np.count_nonzero(problem.given >= 0), None)
    whole = Statistics(
        moments_of(problem.source[given], problem.memberships[given]),
        bordered_moments(landmarks, borders, aligned.source[given], aligned.memberships[given]),
    )
    for source, frame in zip(sources, frames, strict=True):
        if frame:
            of_rows = partial(source_statistics, frame, landmarks, borders)
            whole += source.total(of_rows) if source.total else of_rows(source.X, source.y)
    return whole


def _blend(
    clusters: Clusters, linear: LinearFit, shift: float, spherical: bool, settings: Settings
) -> Blend:
    """Lean on the kernel path where classes are clusters; on the source where shift is small."""
    if settings.kernel_weight is not None:
        return Blend(settings.kernel_weight, 1 - settings.kernel_weight, 0.0)
    if spherical:
        kernel = 0.5 + 0.3 * ramp(clusters.purity, 0.65, 0.85)
    else:
        kernel = float(expit((clusters.accuracy - linear.teacher.accuracy - 0.01) / 0.015))
    source = 0.3 * (1 - ramp(shift, 0.35, 0.6) * ramp(clusters.purity, 0.65, 0.85))
    return Blend((1 - source) * kernel, (1 - source) * (1 - kernel), source)


def _shifts(
    space: Space, raw_source: Array, aligned: Problem, kernel: KernelFit
) -> tuple[float, float]:
    """The shift of the rows as they came, and in the shared subspace."""
    embedding = space.target.embedding
    unadapted = embedding.project(embedding.features(raw_source[:SHIFT_ROWS]))
    psi = kernel.path.landmarks.features(aligned.source[: len(unadapted)])
    after = separability(kernel.path.subspace.embed(psi), kernel.embedded)
    return separability(unadapted, space.target.rows), after
