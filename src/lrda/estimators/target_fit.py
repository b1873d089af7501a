"""One target's fit and labels, from tables of any size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from lrda.estimators.blocks import RowBlocks
from lrda.estimators.domains import Domain
from lrda.numerics.arrays import Array
from lrda.numerics.lrda.adaptation import Adaptation
from lrda.numerics.lrda.adapter import Adapter
from lrda.numerics.lrda.embedding import Rows
from lrda.numerics.lrda.narrowing import adapt_any_width
from lrda.numerics.lrda.problem import Settings
from lrda.numerics.lrda.trust import Evidence, calibrated
from lrda.numerics.lrda.updating import refitted, source_statistics, target_statistics
from lrda.numerics.sampling import row_keys, sample_keeping_classes, shuffled


@dataclass(frozen=True)
class Sample:
    """The shuffled rows of a domain on which the rounds run: all, unless there are too many."""

    domain: Domain
    numbers: np.ndarray
    rows: Rows

    @property
    def is_whole(self) -> bool:
        return len(self.numbers) == len(self.domain.y)


@dataclass(frozen=True)
class Labelled:
    proba: np.ndarray
    unknown_scores: np.ndarray


def draw_sample(domain: Domain, n_rows: int, seed: int) -> Sample:
    """Rare classes, and so labelled target rows, are kept beyond `n_rows`."""
    order = shuffled(domain.X.keys(), seed)
    numbers = order[sample_keeping_classes(domain.y[order], n_rows, per_class=8)]
    return Sample(domain, numbers, Rows(domain.X.take(numbers), domain.y[numbers]))


def fit_target(
    sources: list[Sample], target: Sample, n_classes: int, settings: Settings
) -> Adaptation:
    """Run the rounds on the samples, then let every row into the final solve."""
    fit = adapt_any_width([source.rows for source in sources], target.rows, n_classes, settings)
    adapter, of_sources, of_target = fit.adapter, None, None
    related = [
        (source.domain, frame)
        for source, frame in zip(sources, adapter.sources, strict=True)
        if frame
    ]
    if not all(source.is_whole for source in sources):
        parts = (
            part
            for domain, frame in related
            for part in domain.X.map(
                partial(source_statistics, adapter, frame), "Learning from the source", domain.y
            )
        )
        of_sources = reduce(add, parts)
        known = np.flatnonzero(target.rows.y >= 0)
        if len(known):
            of_sources += target_statistics(adapter, target.rows.X[known], target.rows.y[known])
        adapter = refitted(adapter, of_sources, None, settings)
    if not target.is_whole:
        domain = target.domain
        of_target = reduce(
            add,
            domain.X.map(partial(target_statistics, adapter), "Learning from the target", domain.y),
        )
        adapter = refitted(adapter, None, of_target, settings)
    return replace(fit, adapter=adapter)


def label_target(fit: Adaptation, sources: list[Sample], target: Sample) -> Iterator[Labelled]:
    """The target's rows, block by block and in order."""
    if target.is_whole and all(source.is_whole for source in sources):
        labelled, order = _labelled(fit.adapter, fit.evidence), np.argsort(target.numbers)
        yield Labelled(labelled.proba[order], labelled.unknown_scores[order])
    else:
        yield from target.domain.X.map(partial(_label, fit.adapter), "Labelling")


def label_rows(adapter: Adapter, X: RowBlocks) -> Iterator[Labelled]:
    """New rows, block by block and in order."""
    first_row = 0
    for keys, labelled in X.map(partial(_check_and_label, adapter), "Labelling"):
        X.refuse_non_finite(keys, first_row)
        assert labelled is not None
        first_row += len(keys)
        yield labelled


def _check_and_label(adapter: Adapter, X: Array) -> tuple[np.ndarray, Labelled | None]:
    keys = row_keys(X)
    return keys, _label(adapter, X) if np.isfinite(keys).all() else None


def _label(adapter: Adapter, X: Array) -> Labelled:
    return _labelled(adapter, adapter.evidence(adapter.stages(X)))


def _labelled(adapter: Adapter, evidence: Evidence) -> Labelled:
    return Labelled(
        calibrated(evidence, adapter.context), adapter.novelty.scores(evidence.familiarity)
    )
