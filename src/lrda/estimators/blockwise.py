"""What the estimators that take input of any size share: blocks, budget, device and weights."""

from dataclasses import replace
from typing import Any, Literal

from sklearn.utils.validation import check_is_fitted

from lrda.estimators.base import DomainEstimator
from lrda.estimators.blocks import RowBlocks, as_blocks
from lrda.estimators.budget import Budget, check_limits, plan
from lrda.estimators.domains import Domain, Domains
from lrda.estimators.lrda_parameters import block_device
from lrda.estimators.samples import Sample, repeated_by_weight
from lrda.estimators.weights import weights_by_source
from lrda.threads import blas_threads


class BlockwiseEstimator(DomainEstimator):
    _takes_gaps = True

    max_rows: int | Literal["auto"]
    memory: str | int
    device: str | None = None
    encoder: str | None = "auto"
    estimator: Any = None

    @property
    def _n_outputs(self) -> int:
        """How many numbers the model works out for a row: one for each class."""
        raise NotImplementedError

    def _values_a_row(self, rows: RowBlocks) -> int:
        return rows.values_a_row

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

    def _budget(self, rows: RowBlocks, n_domains: int) -> Budget:
        budget = plan(
            self.memory,
            rows.shape,
            self._values_a_row(rows),
            self._n_outputs,
            n_domains,
            on_gpu=rows.on_gpu(self._device_for(rows)),
            # The user's model may not allow several callers at once.
            n_cores=blas_threads() if self.estimator is None else 1,
        )
        return budget if self.max_rows == "auto" else budget.with_samples_of(self.max_rows)

    def _sample(self, domain: Domain, size: int, budget: Budget, seed: int) -> Sample:
        return Sample.draw(replace(domain, X=self._on_device(domain.X, budget)), size, seed)

    def _blocks(self, X: Any) -> RowBlocks:
        check_is_fitted(self)
        rows = self._check_rows(X, "X")
        return self._on_device(rows, self._budget(rows, 1))

    def _on_device(self, rows: RowBlocks, budget: Budget) -> RowBlocks:
        device = self._device_for(rows)
        return replace(
            rows, block_rows=budget.block_rows, device=device, n_threads=budget.n_threads
        )

    def _device_for(self, rows: RowBlocks) -> str | None:
        return block_device(self.device, is_here=not rows.is_remote)


def weighted_domains(domains: Domains, sample_weight: Any, sample_domain: Any) -> Domains:
    """With each source row as often as `sample_weight` says, if there is one."""
    if sample_weight is None:
        return domains
    n_rows = sum(len(domain.y) for domain in domains.sources + domains.targets)
    weights = weights_by_source(sample_weight, domains.sources, sample_domain, n_rows)
    return repeated_by_weight(domains, weights)
