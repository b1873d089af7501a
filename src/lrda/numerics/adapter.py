"""A fitted model for one target, and how it labels rows on any device."""

from dataclasses import dataclass

from lrda.numerics.arrays import Array, namespace, normalised, softmax, unit_rows
from lrda.numerics.embedding import Embedding
from lrda.numerics.linear import LinearPath
from lrda.numerics.moments import Moments
from lrda.numerics.neighbours import nearest
from lrda.numerics.residual import Residual
from lrda.numerics.rotation import rotated
from lrda.numerics.subspace import KernelPath, graph_space
from lrda.numerics.trust import Context, Evidence, Novelty


@dataclass(frozen=True)
class SourceFrame:
    """Where one source's rows lie among the target's."""

    embedding: Embedding
    rotation: Array
    weight: float
    residual: Residual | None


@dataclass(frozen=True)
class Anchors:
    """Labelled target rows of the fit. A new row hears its nearest ones, as they heard each other."""

    rows: Array
    labels: Array
    unknown_scores: Array
    weight: float
    n_neighbors: int


@dataclass(frozen=True)
class Stages:
    """Target rows after each step of the two paths."""

    features: Array
    rows: Array
    placed: Array
    psi: Array
    embedded: Array


@dataclass(frozen=True)
class Adapter:
    embedding: Embedding
    sources: list[SourceFrame | None]
    """None for a source that was found unrelated."""
    linear: LinearPath
    source_linear: LinearPath
    linear_offset: Array
    linear_moments: Moments
    kernel: KernelPath
    kernel_offset: Array
    kernel_weight: float
    residual: Residual | None
    anchors: Anchors
    novelty: Novelty
    context: Context

    def place(self, rows: Array) -> Array:
        return unit_rows(rows) if self.embedding.view.spherical else rows

    def stages(self, X: Array) -> Stages:
        features = self.embedding.features(X)
        rows = self.embedding.project(features)
        placed = self.place(rows - self.kernel_offset)
        psi = self.kernel.landmarks.features(placed)
        return Stages(features, rows, placed, psi, self.kernel.subspace.embed(psi))

    def source_stages(self, X: Array, frame: SourceFrame) -> tuple[Array, Array]:
        """A source's rows in the common space, and their ψ."""
        rows = frame.embedding.project(frame.embedding.features(X))
        return rows, self.kernel.landmarks.features(self.place(rotated(rows, frame.rotation)))

    def own_labels(self, stages: Stages) -> Array:
        """What the two paths say of each row, before its neighbours are heard."""
        linear = softmax(self.linear.scores(stages.rows - self.linear_offset))
        return self.kernel_weight * self.kernel.proba(stages.embedded) + (1 - self.kernel_weight) * linear

    def evidence(self, X: Array) -> Evidence:
        """All that is known of new target rows, each independent of the others."""
        stages, anchors = self.stages(X), self.anchors
        xp = namespace(stages.rows)
        index = nearest(graph_space(stages.placed, stages.embedded), anchors.rows, anchors.n_neighbors).index
        heard = sum(anchors.labels[index[:, j]] for j in range(index.shape[1])) / index.shape[1]
        labels = anchors.weight * heard + (1 - anchors.weight) * self.own_labels(stages)
        unknown = self.novelty.scores(stages.rows, xp.mean(anchors.unknown_scores[index], axis=1))
        return self.weigh(stages.features, stages.rows, labels, heard, unknown)

    def weigh(self, features: Array, rows: Array, labels: Array, heard: Array, unknown: Array) -> Evidence:
        """Add the residual to the shared paths' `labels`."""
        if self.residual:
            labels = softmax(namespace(rows).log(labels + 0.02 / labels.shape[1]) + self.residual.logits(features))
        source_proba = softmax(self.source_linear.scores(rows - self.linear_offset))
        return Evidence(normalised(labels), heard, source_proba, unknown)
