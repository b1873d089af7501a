"""The fit of directions, in two halves: a large source's other rows enter between them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, Array, one_hot, to_device_of, unit_rows
from lrda.numerics.lrda.directions.linear import LinearFit, LinearVoters, fit_linear
from lrda.numerics.lrda.directions.offsets import offset_given
from lrda.numerics.lrda.directions.pooled import fit_pooled
from lrda.numerics.lrda.directions.rotation import fit_rotation, rows_in_shares
from lrda.numerics.lrda.directions.signs import vote_signs
from lrda.numerics.lrda.directions.source_model import Discriminant, fit_discriminant
from lrda.numerics.lrda.directions.space import Space, fit_space
from lrda.numerics.lrda.directions.trust import trust_signs, unlike
from lrda.numerics.lrda.directions.updating import Statistics, refitted
from lrda.numerics.lrda.model import Fit, SourceFrame, TargetModel
from lrda.numerics.lrda.novelty import novelty_by_direction
from lrda.numerics.lrda.residual import fit_residual, with_residual
from lrda.numerics.lrda.settings import DomainRows, Settings, Sizes
from lrda.numerics.lrda.shared.anchors import NEIGHBOUR_WEIGHT
from lrda.numerics.lrda.shared.landmarks import KernelFeatures, fit_kernel_features
from lrda.numerics.lrda.shared.rounds import run_rounds
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.lrda.shift import SHIFT_ROWS, separability
from lrda.numerics.lrda.skill import Skill
from lrda.numerics.lrda.sources import SourceChoice, choose_sources
from lrda.numerics.lrda.trust import Evidence, fit_trust
from lrda.numerics.lrda.views import NO_ROTATION, rotated
from lrda.numerics.lrda.vote import Ballot
from lrda.numerics.moments import moments_of
from lrda.numerics.neighbours import Search, neighbour_mean, purity_of

_SIZES = Sizes(n_components=256, n_landmarks=400, n_rounds=20)


@dataclass(frozen=True)
class Alignment:
    """The domains laid on each other, and the voters that this took."""

    space: Space
    task: Task
    aligned: Task
    """The same rows, moved, turned and of unit length."""
    offset: np.ndarray
    frames: list[SourceFrame | None]
    graph: sparse.csr_array
    purity: float
    source_model: Discriminant
    skill: Skill
    linear: LinearFit
    features: KernelFeatures
    shift: float
    choice: SourceChoice

    def given_statistics(self) -> Statistics:
        """Of the labelled target rows."""
        given = slice(len(self.task.y) - len(self.task.known), None)
        memberships = self.task.memberships[given]
        return Statistics(
            moments_of(self.task.source[given], memberships),
            self.features.moments(self.aligned.source[given], memberships),
        )


def source_statistics(
    frame: SourceFrame, features: KernelFeatures, X: Array, y: np.ndarray
) -> Statistics:
    """Of a block of one source's rows, on its device."""
    frame, features = to_device_of(frame, X), to_device_of(features, X)
    rows = frame.embedding.project(frame.embedding.features(X))
    memberships = one_hot(to_device_of(y, X), features.margins.centres.shape[0])
    kernel = features.moments(unit_rows(rotated(rows, frame.rotation)), memberships)
    return Statistics(moments_of(rows, memberships), kernel)


def align(
    sources: list[DomainRows],
    target: DomainRows,
    n_classes: int,
    settings: Settings,
    search: Search,
) -> Alignment:
    """The source model, and the corrections: an offset of the target, a rotation of each source."""
    sizes = _SIZES.resolved(settings, n_classes)
    space = fit_space([*sources, target], n_classes, sizes.n_components, settings)
    choice = choose_sources(space.domains[:-1], space.domains[-1].X, n_classes)
    if (used := choice.used) != list(range(len(sources))):
        related = [sources[i] for i in used]
        space = fit_space([*related, target], n_classes, sizes.n_components, settings)
    task = _pooled(space.domains[:-1], space.domains[-1], n_classes, search)
    task = replace(task, stated_shares=settings.target_shares)
    purity = purity_of(unit_rows(space.domains[0].X), space.domains[0].y)
    graph = task.graph(unit_rows(task.target - task.target.mean(axis=0)), settings.n_neighbors)
    source_model, skill = fit_discriminant(task)
    linear = fit_linear(task, source_model, graph, purity)

    offset = offset_given(linear.shares, task.target, source_model.moments)
    moved, turned = task.target - offset, []
    frames: list[SourceFrame | None] = [None] * len(sources)
    for i, embedding, source in zip(used, space.embeddings, space.domains, strict=False):
        rotation = NO_ROTATION
        if settings.rotate:
            paired = source.X[rows_in_shares(source.y, linear.shares)]
            rotation = fit_rotation(paired, moved, purity, search)
        frames[i] = SourceFrame(embedding, rotation)
        turned.append(rotated(source.X, rotation))
    labelled = np.concatenate([*turned, moved[task.known]])
    aligned = replace(task, source=unit_rows(labelled), target=unit_rows(moved))

    as_target = space.embeddings[-1]
    unadapted = as_target.project(as_target.features(sources[used[0]].X[:SHIFT_ROWS]))
    features = fit_kernel_features(aligned, sizes.n_landmarks, purity)
    shift = separability(unadapted, task.target)
    return Alignment(
        space,
        task,
        aligned,
        offset,
        frames,
        graph,
        purity,
        source_model,
        skill,
        linear,
        features,
        shift,
        choice,
    )


def finish(alignment: Alignment, whole: Statistics | None, settings: Settings) -> Fit:
    """The shared subspace, the vote, the residual and the trust.

    `whole` describes all labelled rows, if the alignment saw only a sample of them.
    """
    space, task, aligned = alignment.space, alignment.task, alignment.aligned
    linear, graph, source_model = alignment.linear, alignment.graph, alignment.source_model
    kernel = run_rounds(
        aligned,
        alignment.features.landmarks,
        whole.kernel if whole else alignment.features.moments(aligned.source, aligned.memberships),
        graph,
        linear.shares,
        _SIZES.resolved(settings, task.n_classes).n_rounds,
        settings,
    )
    purity = purity_of(unit_rows(space.domains[0].X), space.domains[0].y, without_repeats=True)
    signs_of_vote = vote_signs(purity, source_model, alignment.shift)
    ballot = Ballot("directions", [kernel.labels, *[linear.source_proba] * 2], signs_of_vote)
    chosen, path = settings.kernel_weight, source_model.path
    weights = ballot.weights() if chosen is None else np.array([chosen, 1 - chosen, 0.0])
    if weights[1]:  # Else the source model stands in for a voter that nobody hears.
        path, trained = fit_pooled(
            task,
            source_model.moments,
            linear.offset,
            linear.counted_shares,
            graph,
            alignment.purity,
        )
        ballot = replace(ballot, voters=[kernel.labels, trained, linear.source_proba])
    labels = task.clamped(ballot.result(weights))

    residual = fit_residual(space.target_features, np.flatnonzero(space.residual_norms), labels)
    final = task.clamped(with_residual(labels, residual, space.target_features))
    novelty, familiarity = novelty_by_direction(
        task, source_model.moments.means, linear.offset, graph, is_expected=settings.detect_unknown
    )
    changed = sum(kernel.history["changed"][1:])
    signs = trust_signs(aligned, final, source_model.accuracy, alignment.shift, changed)
    retained = source_model.retained(task.target - task.target.mean(axis=0))
    doubts = unlike(space.domains[0].X, task.target, retained), 1 - alignment.choice.backing
    model = TargetModel(
        embedding=space.embeddings[-1],
        sources=alignment.frames,
        voters=LinearVoters(
            source_model,
            task.log_shares,
            path,
            linear.offset,
            float(weights[2] / (weights[1:].sum() + TINY)),
            moments_of(task.target, labels),
            alignment.purity,
        ),
        kernel=kernel.path,
        kernel_offset=alignment.offset,
        kernel_weight=float(weights[0]),
        anchors=kernel.anchors(labels, familiarity, NEIGHBOUR_WEIGHT, settings.n_neighbors),
        sharpening=2,
        residual=residual,
        novelty=novelty,
        trust=fit_trust("directions", signs, alignment.skill, task.expected_shares, *doubts),
    )
    return Fit(
        refitted(model, whole, None, settings) if whole else model,
        Evidence(final, neighbour_mean(labels, graph), linear.source_proba, familiarity),
        [ballot],
        signs,
        kernel.history,
        space.of_all_columns(space.residual_norms),
        alignment.shift,
        kernel.shift(),
        model.kernel_weight,
        alignment.choice.used[0],
        space.whitened,
    )


def _pooled(sources: list[DomainRows], target: DomainRows, n_classes: int, search: Search) -> Task:
    rows, given = np.concatenate([source.X for source in sources]), target[target.y >= 0]
    labelled = given.X - (target.X.mean(axis=0) - rows.mean(axis=0))
    y = np.concatenate([*(source.y for source in sources), given.y])
    return Task(np.concatenate([rows, labelled]), y, target.X, target.y, n_classes, search)
