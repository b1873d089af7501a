"""The fit of a table: source model, corrections, shared subspace, vote, residual and trust."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import dense, normalised, one_hot, unit_rows
from lrda.numerics.gaps import fit_gaps
from lrda.numerics.lrda.model import Fit, SourceFrame, TargetModel
from lrda.numerics.lrda.novelty import novelty_by_distance
from lrda.numerics.lrda.projection import Standardised, column_moments
from lrda.numerics.lrda.residual import fit_residual, residual_norms, with_residual
from lrda.numerics.lrda.settings import DomainRows, Settings, Sizes
from lrda.numerics.lrda.shared.anchors import NEIGHBOUR_WEIGHT
from lrda.numerics.lrda.shared.landmarks import fit_kernel_features
from lrda.numerics.lrda.shared.rounds import KernelFit, run_rounds
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.lrda.shift import separability
from lrda.numerics.lrda.sources import ONLY_SOURCE, SourceChoice, choose_sources
from lrda.numerics.lrda.suggestion import sketch_of
from lrda.numerics.lrda.table.anchors import thinned
from lrda.numerics.lrda.table.columns import fit_view, with_gaps_like
from lrda.numerics.lrda.table.corrections import compare_columns
from lrda.numerics.lrda.table.first_target import fit_first_target
from lrda.numerics.lrda.table.label_residual import (
    MOST_LABELS,
    fit_label_residual,
    with_spread_labels,
)
from lrda.numerics.lrda.table.own_model import Learner, fit_own_model
from lrda.numerics.lrda.table.readings import weigh_readings
from lrda.numerics.lrda.table.reference import Reference, fit_reference
from lrda.numerics.lrda.table.signs import subspace_signs
from lrda.numerics.lrda.table.source_model import SourceFit, fit_source_model
from lrda.numerics.lrda.table.trust import table_trust
from lrda.numerics.lrda.trust import Evidence
from lrda.numerics.lrda.views import NO_ROTATION, TableView
from lrda.numerics.lrda.vote import Ballot
from lrda.numerics.neighbours import Search, nearest, neighbour_mean

_SIZES = Sizes(n_components=64, n_landmarks=200, n_rounds=10)


def fit_table(
    sources: list[DomainRows],
    target: DomainRows,
    n_classes: int,
    settings: Settings,
    search: Search = nearest,
    learner: Learner | None = None,
) -> Fit:
    """Learn the sources, with the user's `learner` if there is one, then adapt to the target."""
    *sources, target = (in_double_precision(domain) for domain in (*sources, target))
    every_source = np.concatenate([source.X for source in sources])
    gaps, name, choice = fit_gaps(every_source, target.X), settings.view or "table-log", ONLY_SOURCE
    if len(sources) > 1:
        view = fit_view(name, gaps, every_source)
        seen = [DomainRows(view.apply(source.X), source.y) for source in sources]
        choice = choose_sources(seen, view.apply(target.X), n_classes)
    source = DomainRows.mixed([sources[i] for i in choice.used], settings.random_state)
    view = fit_view(name, gaps, source.X)
    features = view.apply(source.X)
    before, after = (
        Standardised(X, *column_moments(X), np.ones_like(X[0]))
        for X in (features, view.apply(target.X))
    )
    norms = residual_norms(before, source.y, after, settings)
    features[:, norms > 0] = 0
    seed = settings.random_state
    source_fit: SourceFit[Any]
    if learner:
        source_fit = fit_own_model(learner, view, source, features, norms > 0, n_classes, seed)
    else:
        as_gappy = with_gaps_like(features, gaps.found(source.X), gaps.found(target.X))
        source_fit = fit_source_model(as_gappy, source.y, n_classes, seed)
    n_components = _SIZES.resolved(settings, n_classes).n_components
    reference = fit_reference(view, source, features, source_fit, n_components)
    fit = _adapt(reference, target, norms, choice, settings, search)
    frame = SourceFrame(reference.embedding, NO_ROTATION)
    frames = [frame if i in choice.used else None for i in range(len(sources))]
    return replace(fit, model=replace(fit.model, sources=frames), leading_source=choice.used[0])


def _adapt(
    reference: Reference,
    target: DomainRows,
    norms: np.ndarray,
    choice: SourceChoice,
    settings: Settings,
    search: Search,
) -> Fit:
    """The corrections, the shared subspace, the vote, the residuals and the trust."""
    view, stated = cast(TableView, reference.embedding.view), settings.target_shares
    comparison = compare_columns(view, reference.moments, target.X)
    consensus = weigh_readings(reference, comparison, target, stated)
    features, voters, proba = consensus.features, consensus.voters, consensus.proba
    known, left_out = np.flatnonzero(target.y >= 0)[:MOST_LABELS], None
    if len(known) and settings.residual:
        truth = one_hot(target.y[known], proba.shape[1])
        taught, errors = fit_label_residual(features, known, truth, proba[known], reference.metric)
        voters, proba = replace(voters, label_residual=taught), taught.corrected(proba, features)
        left_out = normalised(np.maximum(truth - errors, 1e-4))

    rows = reference.embedding.project(features)
    labelled = np.concatenate([reference.rows, rows[target.y >= 0]])
    y = np.concatenate([reference.y, target.y[target.y >= 0]])
    task = Task(unit_rows(labelled), y, unit_rows(rows), target.y, proba.shape[1], search, stated)
    graph = task.graph(rows, settings.n_neighbors)
    shares = np.maximum(consensus.shares + np.mean(proba - consensus.proba, axis=0), 1e-6)
    kernel = _fit_subspace(task, graph, proba, shares, reference.purity, settings)
    if left_out is not None:
        kernel = replace(kernel, labels=with_spread_labels(kernel.labels, proba, task, graph))

    signs = subspace_signs(consensus.task_signs, consensus.corrected.measures(consensus.proba))
    ballot = Ballot("table subspace", [proba, kernel.labels], signs)
    part = float(ballot.weights()[1] if settings.kernel_weight is None else settings.kernel_weight)
    labels = task.clamped(ballot.result(np.array([1 - part, part])))

    residual = fit_residual(features, np.flatnonzero(norms), labels)
    labels = task.clamped(with_residual(labels, residual, features))
    embeddings = [reference.embedding, reference.corrected(voters.correction)]
    novelty, familiarity = novelty_by_distance(
        labelled,
        reference.usual_gaps,
        target.X,
        embeddings,
        graph,
        consensus.proba,
        is_expected=settings.detect_unknown,
    )
    trust, signs_of_trust = table_trust(consensus, consensus.corrected, labels, 1 - choice.backing)
    anchors = kernel.anchors(
        kernel.labels, familiarity, NEIGHBOUR_WEIGHT * part, settings.n_neighbors
    )
    first_target = fit_first_target(reference, voters.correction, target.X, labels.argmax(axis=1))
    model = TargetModel(
        embedding=embeddings[-1],
        sources=[],
        voters=replace(voters, first_target=first_target),
        kernel=kernel.path,
        kernel_offset=np.zeros_like(rows[0]),
        # A new row's neighbours speak for the subspace, so its own part is what they leave.
        kernel_weight=(part - anchors.neighbour_weight) / (1 - anchors.neighbour_weight),
        anchors=replace(thinned(anchors), sketch=sketch_of(features[: len(anchors.rows)])),
        sharpening=1,
        residual=residual,
        novelty=novelty,
        trust=trust if left_out is None else trust.checked(left_out, target.y[known]),
    )
    evidence = Evidence(labels, neighbour_mean(kernel.labels, graph), proba, familiarity)
    shifts = separability(reference.rows, consensus.uncorrected.rows), kernel.shift()
    if voters.label_residual:
        norms = np.maximum(norms, voters.label_residual.explained**0.5)
    ballots = [consensus.ballot, ballot]
    return Fit(model, evidence, ballots, signs_of_trust, kernel.history, norms, *shifts, part)


def _fit_subspace(
    task: Task,
    graph: sparse.csr_array,
    proba: np.ndarray,
    shares: np.ndarray,
    purity: float,
    settings: Settings,
) -> KernelFit:
    """Start from the readings' `proba`, and aim for the class `shares` that they assume."""
    sizes = _SIZES.resolved(settings, task.n_classes)
    features = fit_kernel_features(task, sizes.n_landmarks, purity)
    moments = features.moments(task.source, task.memberships)
    start, shares = task.clamped(proba.copy()), shares / shares.sum()
    return run_rounds(
        task, features.landmarks, moments, graph, shares, sizes.n_rounds, settings, start
    )


def in_double_precision(rows: DomainRows) -> DomainRows:
    return DomainRows(np.asarray(dense(rows.X), float), rows.y)
