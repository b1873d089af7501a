"""Sending each new row to the fitted model of its domain."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from lrda.errors import InputError
from lrda.estimators.blocks import RowBlocks
from lrda.estimators.domains import as_domain_ids
from lrda.estimators.target_fit import Labelled, label_rows
from lrda.numerics.arrays import Array, to_host
from lrda.numerics.lrda.model import TargetModel


class Routable(Protocol):
    def distance(self, X: Array) -> np.ndarray: ...
    def usual_distance(self) -> float: ...
    def for_source(self, number: int) -> Self: ...


@dataclass(frozen=True)
class DomainRouter[Model: Routable]:
    models: dict[int, Model]
    """By the target's id."""
    source_ids: list[int]

    def target_id(self, sample_domain: int | None) -> int:
        """A model of one target takes None, or any negative number, for it."""
        targets = list(self.models)
        if len(targets) == 1 and (sample_domain is None or sample_domain < 0):
            return targets[0]
        if sample_domain is None or sample_domain not in targets:
            raise InputError(
                f"sample_domain must name a target, one of {targets}; got {sample_domain}."
            )
        return sample_domain

    def groups(self, rows: RowBlocks, sample_domain: Any) -> list[tuple[Model, np.ndarray]]:
        """The model and the row numbers of each domain among `rows`."""
        if sample_domain is None and len(self.models) > 1:
            gaps = [
                np.concatenate(list(rows.map(model.distance, "Finding each row's target")))
                / model.usual_distance()
                for model in self.models.values()
            ]
            ids = np.array(list(self.models))[np.argmin(gaps, axis=0)]
        else:
            given, n_rows = -1 if sample_domain is None else to_host(sample_domain), rows.shape[0]
            ids = as_domain_ids(np.full(n_rows, given) if np.ndim(given) == 0 else given, n_rows)
        return [(self._model(i), np.flatnonzero(ids == i)) for i in np.unique(ids).tolist()]

    def _model(self, domain: int) -> Model:
        if domain < 0:
            return self.models[self.target_id(domain)]
        if domain not in self.source_ids:
            raise InputError(
                f"sample_domain holds {domain}, but the sources are {self.source_ids}."
            )
        return next(iter(self.models.values())).for_source(self.source_ids.index(domain))


class Router(DomainRouter[TargetModel]):
    """Of a classifier."""

    def labelled(self, rows: RowBlocks, sample_domain: Any) -> Iterator[Labelled]:
        """Block by block if all rows are of one domain, else at once."""
        groups = self.groups(rows, sample_domain)
        if len(groups) == 1:
            yield from label_rows(groups[0][0], rows)
            return
        blocks = [block for model, which in groups for block in label_rows(model, rows[which])]
        order = np.argsort(np.concatenate([which for _, which in groups]))
        yield Labelled(
            np.concatenate([block.proba for block in blocks])[order],
            np.concatenate([block.unknown_scores for block in blocks])[order],
        )

    def embedded(self, rows: RowBlocks, sample_domain: Any) -> np.ndarray:
        rows.keys()  # refuses infinity
        groups = self.groups(rows, sample_domain)
        blocks = [
            block
            for model, which in groups
            for block in rows[which].map(partial(_embed, model), "Transforming")
        ]
        order = np.argsort(np.concatenate([which for _, which in groups]))
        return np.concatenate(blocks, dtype=np.float64)[order]


def _embed(model: TargetModel, X: Array) -> np.ndarray:
    return to_host(model.steps(X).embedded)
