"""One target's fit and labels, from tables of any size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from lrda.estimators.blocks import RowBlocks
from lrda.estimators.domains import Domain
from lrda.numerics.arrays import Array, beside, to_host
from lrda.numerics.lrda.adaptation import Adaptation
from lrda.numerics.lrda.adapter import Adapter
from lrda.numerics.lrda.embedding import Rows
from lrda.numerics.lrda.narrowing import adapt_any_width
from lrda.numerics.lrda.problem import Settings
from lrda.numerics.lrda.trust import Evidence, calibrated
from lrda.numerics.lrda.updating import Statistics, refitted, target_statistics
from lrda.numerics.neighbours import searching_beside
from lrda.numerics.sampling import row_keys, sample_keeping_classes, shuffled


@dataclass(frozen=True)
class Sample:
    """The shuffled rows of a domain on which the rounds run: all, unless there are too many."""

    domain: Domain
    numbers: np.ndarray
    rows: Rows

    @property
    def is_whole(self) -> bool:
        return self.rows.total is None


@dataclass(frozen=True)
class Labelled:
    proba: np.ndarray
    unknown_scores: np.ndarray


def draw_sample(domain: Domain, n_rows: int, seed: int) -> Sample:
    """Rare classes, and so labelled target rows, are kept beyond `n_rows`."""
    order = shuffled(domain.X.keys(), seed)
    numbers = order[sample_keeping_classes(domain.y[order], n_rows, per_class=8)]
    total = partial(_total, domain) if len(numbers) < len(order) else None
    return Sample(domain, numbers, Rows(domain.X.take(numbers), domain.y[numbers], total))


def _total(domain: Domain, of_rows: Callable[[Array, np.ndarray], Statistics]) -> Statistics:
    description = f"Learning from the {'source' if domain.id >= 0 else 'target'}"
    return reduce(add, domain.X.map(of_rows, description, domain.y))


def fit_target(
    sources: list[Sample], target: Sample, n_classes: int, settings: Settings
) -> Adaptation:
    """Run the rounds on the target's sample, then let its other rows into the final solve."""
    with searching_beside(target.domain.X.row_on_gpu()):
        fit = adapt_any_width([each.rows for each in sources], target.rows, n_classes, settings)
    if target.rows.total is None:
        return fit
    whole = target.rows.total(partial(target_statistics, fit.adapter))
    return replace(fit, adapter=refitted(fit.adapter, None, whole, settings))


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
    adapter = beside(adapter, X)
    return _labelled(adapter, adapter.evidence(adapter.stages(X)))


def _labelled(adapter: Adapter, evidence: Evidence) -> Labelled:
    proba = to_host(calibrated(evidence, adapter.context))
    return Labelled(proba, adapter.novelty.scores(to_host(evidence.familiarity)))
