"""One target's fit and labels, from tables of any size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lrda.estimators.blocks import RowBlocks
from lrda.estimators.budget import Budget, check_limits
from lrda.estimators.samples import Sample
from lrda.numerics.arrays import Array, to_device_of, to_host
from lrda.numerics.lrda.directions.fit import align, finish, source_statistics
from lrda.numerics.lrda.directions.updating import refitted, target_statistics, update_directions
from lrda.numerics.lrda.kind import are_directions
from lrda.numerics.lrda.model import Fit, TargetModel
from lrda.numerics.lrda.settings import Settings
from lrda.numerics.lrda.table.fit import fit_table
from lrda.numerics.lrda.table.own_model import Learner
from lrda.numerics.lrda.table.updating import update_table
from lrda.numerics.lrda.trust import Evidence
from lrda.numerics.lrda.views import DIRECTION_VIEWS
from lrda.numerics.neighbours import Search, nearest, nearest_on_device
from lrda.threads import one_blas_thread


@dataclass(frozen=True)
class Labelled:
    proba: np.ndarray
    unknown_scores: np.ndarray


def fit_target(
    sources: list[Sample],
    target: Sample,
    n_classes: int,
    settings: Settings,
    budget: Budget,
    learner: Learner | None = None,
) -> tuple[Fit, Sample]:
    """The fit, and the sample of the target that it ran on."""
    on_gpu = target.domain.X.row_on_gpu()
    search = nearest if on_gpu is None else partial(nearest_on_device, on_gpu)
    largest = max(sources, key=lambda source: len(source.order))
    if settings.view in DIRECTION_VIEWS or (
        not (settings.view or learner) and are_directions(largest.rows, target.rows.X, n_classes)
    ):
        return _fit_directions(sources, target, n_classes, settings, search), target
    check_limits(len(target.order), target.domain.X.shape[1], n_classes, dense=True)
    rows = [source.resized(budget.table_source_rows).rows for source in sources]
    target = target.resized(budget.table_target_rows)
    with one_blas_thread():
        return fit_table(rows, target.rows, n_classes, settings, search, learner), target


def update_target(
    model: TargetModel, batch: Sample, settings: Settings, budget: Budget
) -> TargetModel:
    if model.embedding.view.name in DIRECTION_VIEWS:
        return update_directions(model, batch.rows.X, settings)
    with one_blas_thread():
        return update_table(model, batch.resized(budget.table_target_rows).rows, settings)


def _fit_directions(
    sources: list[Sample], target: Sample, n_classes: int, settings: Settings, search: Search
) -> Fit:
    """Rows outside the samples enter by their moments: a source's before the rounds."""
    alignment = align([source.rows for source in sources], target.rows, n_classes, settings, search)
    whole = None
    if not all(source.is_whole for source in sources):
        whole = alignment.given_statistics()
        for source, frame in zip(sources, alignment.frames, strict=True):
            if frame:
                whole += source.total(partial(source_statistics, frame, alignment.features))
    fit = finish(alignment, whole, settings)
    if target.is_whole:
        return fit
    whole = target.total(partial(target_statistics, fit.model))
    return replace(fit, model=refitted(fit.model, None, whole, settings))


def label_target(fit: Fit, target: Sample) -> Iterator[Labelled]:
    """The target's rows, block by block and in order."""
    if target.is_whole:
        labelled, order = _labelled(fit.model, fit.evidence), np.argsort(target.numbers)
        yield Labelled(labelled.proba[order], labelled.unknown_scores[order])
    else:
        yield from target.domain.X.map(partial(_label, fit.model), "Labelling")


def label_rows(model: TargetModel, X: RowBlocks) -> Iterator[Labelled]:
    """New rows, block by block and in order."""
    return X.map_finite(partial(_label, model), "Labelling")


def _label(model: TargetModel, X: Array) -> Labelled:
    model = to_device_of(model, X)
    return _labelled(model, model.evidence(model.steps(X)))


def _labelled(model: TargetModel, evidence: Evidence) -> Labelled:
    proba = to_host(model.trust.calibrated(evidence))
    return Labelled(proba, model.novelty.scores(to_host(evidence.familiarity)))
