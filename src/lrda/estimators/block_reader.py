"""How a model's parameters size and place its blocks of rows. Needs no scikit-learn."""

from dataclasses import replace
from typing import Any, Literal

from lrda.estimators.blocks import RowBlocks
from lrda.estimators.budget import Budget, plan
from lrda.estimators.lrda_parameters import block_device
from lrda.threads import usable_cores


class BlockReader:
    max_rows: int | Literal["auto"]
    memory: str | int
    device: str | None = None
    estimator: Any = None

    @property
    def _n_outputs(self) -> int:
        """How many numbers the model works out for a row: one for each class."""
        raise NotImplementedError

    def _values_a_row(self, rows: RowBlocks) -> int:
        return rows.values_a_row

    def _blocks(self, X: Any) -> RowBlocks:
        """New rows, checked and ready for the model."""
        raise NotImplementedError

    def _budget(self, rows: RowBlocks, n_domains: int) -> Budget:
        budget = plan(
            self.memory,
            rows.shape,
            self._values_a_row(rows),
            self._n_outputs,
            n_domains,
            on_gpu=rows.on_gpu(self._device_for(rows)),
            # The user's model may not allow several callers at once.
            n_cores=usable_cores() if self.estimator is None else 1,
        )
        return budget if self.max_rows == "auto" else budget.with_samples_of(self.max_rows)

    def _on_device(self, rows: RowBlocks, budget: Budget) -> RowBlocks:
        device = self._device_for(rows)
        return replace(
            rows, block_rows=budget.block_rows, device=device, n_threads=budget.n_threads
        )

    def _device_for(self, rows: RowBlocks) -> str | None:
        return block_device(self.device, is_here=not rows.is_remote)
