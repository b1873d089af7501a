"""The shuffled rows of a domain on which a fit runs: all, unless there are too many."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, Self

import numpy as np

from lrda.errors import InputError
from lrda.estimators.domains import Domain, Domains
from lrda.estimators.labels import UNLABELLED
from lrda.numerics.arrays import Array
from lrda.numerics.lrda.settings import DomainRows
from lrda.numerics.sampling import sample_keeping_classes, shuffled

_ROWS_A_CLASS = 8
_MOST_MEAN_REPEATS = 10


@dataclass(frozen=True)
class Sample:
    domain: Domain
    order: np.ndarray
    """All the domain's row numbers, shuffled."""
    size: int

    @classmethod
    def draw(cls, domain: Domain, size: int, seed: int) -> Self:
        return cls(domain, shuffled(domain.X.keys(), domain.y, seed), size)

    def resized(self, size: int) -> Sample:
        is_same = size == self.size or min(size, self.size) >= len(self.order)
        return self if is_same else Sample(self.domain, self.order, size)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Beyond `size`, a source keeps its rare classes and a target its labelled rows."""
        y = self.domain.codes[self.order]
        kept = sample_keeping_classes(y, self.size, _ROWS_A_CLASS)
        if self.domain.id < 0:
            kept = np.union1d(kept, np.flatnonzero(y >= 0)[: self.size])
        return self.order[kept]

    @cached_property
    def rows(self) -> DomainRows:
        return DomainRows(self.domain.X.take(self.numbers), self.domain.y[self.numbers])

    @property
    def is_whole(self) -> bool:
        return len(self.numbers) == len(self.order)

    def total(self, of_rows: Callable[[Array, np.ndarray], Any]) -> Any:
        """The sum of a function of rows and their codes, over all blocks of the domain."""
        description = f"Learning from the {'source' if self.domain.id >= 0 else 'target'}"
        return reduce(add, self.domain.X.map(of_rows, description, self.domain.y))


def repeated_by_weight(domains: Domains, weights: list[np.ndarray]) -> Domains:
    """The sources with each row as often as its weight says. No row is copied.

    Small whole numbers are taken as counts. Other weights are scaled to a mean of 1 and rounded.
    """
    pooled = np.concatenate(weights)
    mean = pooled[pooled > 0].mean()
    are_counts = (pooled == np.round(pooled)).all() and mean <= _MOST_MEAN_REPEATS
    sources = []
    for source, own in zip(domains.sources, weights, strict=True):
        counts = own.astype(np.intp) if are_counts else _rounded(own / mean, source)
        rows = np.repeat(np.arange(len(own)), counts)
        sources.append(Domain(source.X[rows], source.y[rows], source.id))
    domains = replace(domains, sources=sources)
    return domains if sources[0].has_numbers else _without_empty_classes(domains)


def _rounded(weights: np.ndarray, source: Domain) -> np.ndarray:
    """Each row passes its remainder to the next, so that a class keeps its total, at least 1."""
    counts = np.zeros(len(weights), np.intp)
    order = np.lexsort((weights, source.X.keys(), source.y))
    for rows in np.split(order, np.flatnonzero(np.diff(source.codes[order])) + 1):
        totals = np.cumsum(weights[rows])
        if totals[-1]:
            counts[rows] = np.diff(np.round(totals / min(totals[-1], 1)), prepend=0)
    return counts


def _without_empty_classes(domains: Domains) -> Domains:
    if len(np.unique(domains.y_source)) < 2:
        raise InputError("sample_weight leaves the source one class; at least two are needed.")
    codes = np.concatenate([domain.y for domain in domains.sources + domains.targets])
    kept = np.unique(codes[codes != UNLABELLED])
    sources, targets = (
        [
            replace(each, y=np.where(each.y == UNLABELLED, each.y, np.searchsorted(kept, each.y)))
            for each in side
        ]
        for side in (domains.sources, domains.targets)
    )
    return replace(domains, sources=sources, targets=targets, classes=domains.classes[kept])
