"""A fitted model for one target, and how it labels rows on any device."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from lrda.numerics.arrays import TINY, Array, normalised, to_device_of, to_host
from lrda.numerics.lrda.novelty import Novelty, confirmed
from lrda.numerics.lrda.residual import Residual, with_residual
from lrda.numerics.lrda.shared.anchors import Anchors, graph_space
from lrda.numerics.lrda.shared.rounds import KernelPath
from lrda.numerics.lrda.trust import Evidence, Trust
from lrda.numerics.lrda.views import Embedding
from lrda.numerics.lrda.vote import Ballot
from lrda.numerics.neighbours import nearest
from lrda.records import record


@record("lrda.source-frame")
class SourceFrame:
    """Where one source's rows lie among the target's."""

    embedding: Embedding
    rotation: Array


@dataclass(frozen=True)
class Steps:
    """Rows after each step from the raw columns to the shared subspace."""

    used: Array
    """The raw columns that are used."""
    features: Array
    rows: Array
    normalised: Array
    psi: Array
    embedded: Array


class Voters(Protocol):
    """The voters beside the shared subspace."""

    def vote(self, steps: Steps) -> tuple[Array, Array]:
        """Their mean probabilities; and those of the source model alone."""

    def for_source(self, embedding: Embedding) -> Self:
        """The voters on rows of the source that has this embedding."""


@record("lrda.target-model")
class TargetModel:
    embedding: Embedding
    sources: list[SourceFrame | None]
    """None for a source that was found unrelated."""
    voters: Voters
    kernel: KernelPath
    kernel_offset: Array
    kernel_weight: float
    anchors: Anchors
    sharpening: int
    """The power to which the vote on new rows is raised, to be as sure as on the fitted ones."""
    residual: Residual | None
    novelty: Novelty
    trust: Trust
    first_trust: Trust | None = None
    """That of the fit, once `trust` is that of a later batch."""

    def trusted_on_batch(self, trust: Trust, n_rows: int) -> TargetModel:
        first = self.first_trust or self.trust
        return replace(self, trust=first.lowered_toward(trust, n_rows), first_trust=first)

    def steps(self, X: Array) -> Steps:
        """Of target rows. All arrays are on the device of `X`."""
        features, rows, unit = self._normalised(X)
        psi = to_device_of(self.kernel.landmarks, X).features(unit)
        embedded = to_device_of(self.kernel.subspace, X).embed(psi)
        return Steps(to_device_of(self.embedding, X).used(X), features, rows, unit, psi, embedded)

    def for_source(self, number: int) -> TargetModel:
        """The same model, taking that source's rows for the target's."""
        if (frame := self.sources[number]) is None:
            return self
        embedding = frame.embedding.moved(frame.rotation, 0, self.kernel_offset)
        voters = self.voters.for_source(embedding)
        novelty = replace(self.novelty, embedding=None)
        return replace(self, embedding=embedding, voters=voters, residual=None, novelty=novelty)

    def distance(self, X: Array) -> np.ndarray:
        """The squared distance from each row to the nearest anchor."""
        anchors = to_device_of(self.normalised_anchors, X)
        return to_host(nearest(self._normalised(X)[2], anchors, 1).squared_distance[:, 0])

    def usual_distance(self) -> float:
        """`distance` among the anchors themselves."""
        anchors = self.normalised_anchors
        return float(nearest(anchors[:200], anchors, 2).squared_distance[:, -1].mean()) + TINY

    @property
    def normalised_anchors(self) -> Array:
        return self.anchors.rows[:, : len(self.kernel_offset)]

    def own_labels(self, steps: Steps) -> tuple[Array, Array]:
        """The vote on each row before its neighbours count; and the source model alone."""
        others, source_proba = self.voters.vote(steps)
        kernel = self.kernel.proba(steps.embedded)
        return self.kernel_weight * kernel + (1 - self.kernel_weight) * others, source_proba

    def evidence(self, steps: Steps) -> Evidence:
        """What is known of new target rows, each on its own. The model must be on their device."""
        weight = self.anchors.neighbour_weight
        neighbour_proba, around = self.anchors.around(graph_space(steps.normalised, steps.embedded))
        own, source_proba = self.own_labels(steps)
        labels = normalised((weight * neighbour_proba + (1 - weight) * own) ** self.sharpening)
        judged, embedding = steps.rows, self.novelty.embedding
        if embedding is not None:
            judged = embedding.project(embedding.view.apply(steps.used))
        familiarity = self.novelty.familiarity(judged)
        if self.novelty.asks_neighbours:
            familiarity = confirmed(familiarity, around)
        labels = with_residual(labels, self.residual, steps.features)
        return Evidence(labels, neighbour_proba, source_proba, familiarity)

    def _normalised(self, X: Array) -> tuple[Array, Array, Array]:
        embedding = to_device_of(self.embedding, X)
        features = embedding.features(X)
        # Double precision in, double out: a row's result then does not depend on its place in X.
        precise = isinstance(X, np.ndarray) and X.dtype == np.float64
        rows = embedding.project(features.astype(np.float64) if precise else features)
        return features, rows, embedding.normalised(rows - to_device_of(self.kernel_offset, X))


@dataclass(frozen=True)
class Fit:
    """A model, and what its fit found out."""

    model: TargetModel
    evidence: Evidence
    """Of the target rows of the fit."""
    ballots: list[Ballot]
    trust_signs: dict[str, float]
    history: dict[str, list[float]]
    residual_norms: np.ndarray
    shift_before: float
    shift_after: float
    kernel_weight: float
    leading_source: int = 0
    whitened: bool = False
