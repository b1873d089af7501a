"""What the estimators that take input of any size share: checks, samples and weights."""

from dataclasses import replace
from typing import Any

from sklearn.utils.validation import check_is_fitted

from lrda.estimators.base import DomainEstimator
from lrda.estimators.block_reader import BlockReader
from lrda.estimators.blocks import RowBlocks, as_blocks
from lrda.estimators.budget import Budget, check_limits
from lrda.estimators.domains import Domain, Domains
from lrda.estimators.samples import Sample, repeated_by_weight
from lrda.estimators.weights import weights_by_source


class BlockwiseEstimator(DomainEstimator, BlockReader):
    _takes_gaps = True

    encoder: str | None = "auto"

    def _encoding_options(self) -> dict[str, Any]:
        return {"encoder": self.encoder, "device": self.device}

    def _as_rows(self, X: Any, name: str) -> RowBlocks:
        return as_blocks(X, name)

    def _fit_budget(self, domains: Domains) -> Budget:
        """Refuses input that is past the limits."""
        tables = [domain.X for domain in domains.sources + domains.targets]
        largest = max(tables, key=lambda X: X.shape[0])
        n_rows, is_sparse = sum(X.shape[0] for X in tables), all(X.is_sparse for X in tables)
        check_limits(n_rows, largest.shape[1], domains.n_classes, dense=not is_sparse)
        return self._budget(largest, len(domains.sources) + 1)

    def _sample(self, domain: Domain, size: int, budget: Budget, seed: int) -> Sample:
        return Sample.draw(replace(domain, X=self._on_device(domain.X, budget)), size, seed)

    def _blocks(self, X: Any) -> RowBlocks:
        check_is_fitted(self)
        rows = self._check_rows(X, "X")
        return self._on_device(rows, self._budget(rows, 1))


def weighted_domains(domains: Domains, sample_weight: Any, sample_domain: Any) -> Domains:
    """With each source row as often as `sample_weight` says, if there is one."""
    if sample_weight is None:
        return domains
    n_rows = sum(len(domain.y) for domain in domains.sources + domains.targets)
    weights = weights_by_source(sample_weight, domains.sources, sample_domain, n_rows)
    return repeated_by_weight(domains, weights)
