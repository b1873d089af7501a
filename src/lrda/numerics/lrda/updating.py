"""Learning from more rows than the rounds saw: the rest of a large input, or a later batch."""

from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.arrays import Array, beside, dense, normalised, one_hot
from lrda.numerics.lrda.adapter import MAX_ANCHORS, Adapter, SourceFrame, Stages
from lrda.numerics.lrda.borders import Borders
from lrda.numerics.lrda.drift import Drift, fit_drift
from lrda.numerics.lrda.kernel import graph_space
from lrda.numerics.lrda.landmarks import Landmarks
from lrda.numerics.lrda.linear import fused
from lrda.numerics.lrda.offsets import completeness, offset_given
from lrda.numerics.lrda.problem import Settings
from lrda.numerics.lrda.rotation import fit_rotation, rotated, rows_in_shares
from lrda.numerics.lrda.teacher import discriminant
from lrda.numerics.moments import Moments, moments_of


@dataclass(frozen=True)
class Statistics:
    """The moments that the linear path and the kernel path need of one side."""

    linear: Moments
    kernel: Moments

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(self.linear + other.linear, self.kernel + other.kernel)


def source_statistics(
    frame: SourceFrame, landmarks: Landmarks, borders: Borders, X: Array, y: np.ndarray
) -> Statistics:
    frame, landmarks, borders = beside(frame, X), beside(landmarks, X), beside(borders, X)
    rows = frame.embedding.project(frame.embedding.features(X))
    placed = frame.embedding.view.placed(rotated(rows, frame.rotation))
    memberships = frame.weight * one_hot(beside(y, X), borders.centres.shape[0])
    kernel = bordered_moments(landmarks, borders, placed, memberships)
    return Statistics(moments_of(rows, memberships), kernel)


def bordered_moments(
    landmarks: Landmarks, borders: Borders, placed: Array, memberships: Array
) -> Moments:
    """The moments of ψ of labelled rows."""
    return moments_of(landmarks.features(placed), borders.weighted(placed, memberships))


def target_statistics(adapter: Adapter, X: Array, given: np.ndarray) -> Statistics:
    """With the model's own labels, except where one is given."""
    adapter = beside(adapter, X)
    stages = adapter.stages(X)
    known = one_hot(beside(given, X), len(adapter.log_source_shares))
    guessed = normalised(adapter.own_labels(stages)[0] ** 2)
    return _statistics(stages, known + beside(given < 0, X)[:, None] * guessed)


def _statistics(stages: Stages, labels: Array) -> Statistics:
    return Statistics(moments_of(stages.rows, labels), moments_of(stages.psi, labels))


def refitted(
    adapter: Adapter, source: Statistics | None, target: Statistics | None, settings: Settings
) -> Adapter:
    """Solve both paths again, with these statistics in place of the adapter's own."""
    source = source or Statistics(adapter.teacher.moments, adapter.kernel.source)
    target = target or Statistics(adapter.target_moments, adapter.kernel.target)
    kernel = adapter.kernel.refitted(source.kernel, target.kernel, settings)
    teacher, linear = replace(adapter.teacher, moments=source.linear), adapter.linear
    if linear.cosine:
        teacher = replace(teacher, path=discriminant(source.linear, teacher.sharpness))
        sums = target.linear.sums - np.outer(target.linear.counts, adapter.linear_offset)
        linear = fused(teacher.path, sums + source.linear.means, teacher.sharpness, linear.bias)
    placed = adapter.placed_anchors
    rows = graph_space(placed, kernel.subspace.embed(kernel.landmarks.features(placed)))
    anchors = replace(adapter.anchors, rows=rows)
    return replace(
        adapter,
        teacher=teacher,
        linear=linear,
        kernel=kernel,
        anchors=anchors,
        target_moments=target.linear,
    )


def updated(adapter: Adapter, X: Array, settings: Settings) -> Adapter:
    """Follow a new batch of shuffled target rows: lay it on the earlier ones, then learn from it.

    The earlier rows keep their place, so errors of successive batches do not add up.
    """
    if adapter.embedding.view.per_column:
        adapter = _follow_columns(adapter, dense(adapter.embedding.used(X)))
    if adapter.embedding.view.spherical:
        adapter = _follow_directions(adapter, X, settings)
    stages, anchors = adapter.stages(X), adapter.anchors
    evidence = adapter.evidence(stages)
    batch = _statistics(stages, evidence.labels)
    fresh = slice(min(len(evidence.labels), max(MAX_ANCHORS // 4, MAX_ANCHORS - len(anchors.rows))))
    # The oldest quarter came from the fit itself, which knew the source, and is never dropped.
    kept = np.arange(len(anchors.rows))
    kept = np.delete(kept, kept[MAX_ANCHORS // 4 :][: max(0, len(kept) + fresh.stop - MAX_ANCHORS)])
    anchors = replace(
        anchors,
        rows=np.concatenate(
            [anchors.rows[kept], graph_space(stages.placed, stages.embedded)[fresh]],
            dtype=np.float32,
        ),
        labels=np.concatenate([anchors.labels[kept], evidence.labels[fresh]], dtype=np.float32),
        familiarity=np.concatenate(
            [anchors.familiarity[kept], evidence.familiarity[fresh]], dtype=np.float32
        ),
    )
    earlier = Statistics(adapter.target_moments, adapter.kernel.target)
    return refitted(replace(adapter, anchors=anchors), None, earlier + batch, settings)


def _follow_columns(adapter: Adapter, X: np.ndarray) -> Adapter:
    raw = adapter.anchors.raw
    y = adapter.anchors.labels[: len(raw)].argmax(axis=1)
    drift = fit_drift(raw, y, X, adapter.embedding.view.name)
    undone = Drift(1 / drift.gain, -drift.offset / drift.gain)
    return replace(adapter, embedding=replace(adapter.embedding, drift=undone))


def _follow_directions(adapter: Adapter, X: Array, settings: Settings) -> Adapter:
    embedding = adapter.embedding
    rows = embedding.project(embedding.features(X))
    earlier = adapter.target_moments

    def logits(offset: np.ndarray) -> np.ndarray:
        return adapter.teacher.path.logits(rows - offset - adapter.linear_offset)

    shares = earlier.counts / earlier.counts.sum()
    offset = offset_given(shares, rows, earlier)
    offset *= completeness(logits(offset), shares, adapter.teacher)
    for _ in range(5):
        shares = np.bincount(logits(offset).argmax(axis=1), minlength=len(shares)) / len(rows)
        offset = offset_given(shares, rows, earlier)
    centre, rotation = adapter.kernel_offset, np.eye(1, dtype=np.float32)
    if settings.rotate:
        kept = rows_in_shares(adapter.anchors.labels.argmax(axis=1), shares)
        anchors = adapter.placed_anchors[kept]
        rotation = fit_rotation(
            anchors, rows - offset - centre, adapter.context.purity, spherical=True
        ).T
    return replace(adapter, embedding=embedding.moved(rotation, offset + centre, centre))
