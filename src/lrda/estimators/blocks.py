"""A table that is read a block at a time, wherever it lives.

A fit only ever asks for a function of each block and for a sample of rows. That is what lets the
same numerics serve memory, disk, a Dask cluster and a GPU.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from array_api_compat import is_cupy_array, is_torch_array
from scipy import sparse

from lrda.errors import InputError
from lrda.estimators.columns import as_numbers, on_host, require_finite
from lrda.numerics.arrays import namespace, to_device_of, to_host
from lrda.numerics.sampling import row_keys
from lrda.progress import track
from lrda.tables.stored import as_partitions, computed, concatenated, is_dask
from lrda.threads import in_threads


@dataclass(frozen=True)
class RowBlocks:
    table: Any
    """Anything with `shape` whose slices are arrays; or a Dask array."""
    name: str
    block_rows: int = 4096
    device: str | None = None
    selected: np.ndarray | None = None
    """The ascending numbers of the rows that count, if not each does once."""
    n_threads: int = 1
    """How many blocks are worked on at once."""

    @property
    def shape(self) -> tuple[int, int]:
        n_rows, n_columns = self.table.shape
        return (n_rows if self.selected is None else len(self.selected)), n_columns

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.table._meta if self.is_remote else self.table)

    @property
    def is_remote(self) -> bool:
        return is_dask(self.table)

    @property
    def values_a_row(self) -> int:
        """How many four-byte numbers a row takes in memory."""
        if self.is_sparse:
            rows = self.table
            if self.is_remote:  # the largest partition stands for all
                rows = rows.blocks[int(np.argmax(rows.chunks[0]))].compute()
            return 3 * rows.nnz // rows.shape[0]
        return self.shape[1] * (2 if self.table.dtype.itemsize > 4 else 1)

    def on_gpu(self, device: str | None) -> bool:
        return not str(device or getattr(self.table, "device", "cpu")).startswith(("cpu", "mps"))

    def row_on_gpu(self) -> Any:
        """The first row on this machine's GPU, or None if the blocks are worked on elsewhere."""
        if self.is_remote or self.is_sparse or not self.on_gpu(self.device):
            return None
        return _prepared(self.table[:1], None, self.device)

    def __getitem__(self, rows: np.ndarray) -> RowBlocks:
        return replace(self, selected=rows if self.selected is None else self.selected[rows])

    def map[Result](
        self, function: Callable[..., Result], description: str, *per_row: np.ndarray
    ) -> Iterator[Result]:
        """`function` of each block in order, and of its part of each vector in `per_row`."""
        if (remote := as_partitions(self.table)) is None:
            bounds = [*range(0, self.table.shape[0], self.block_rows), self.table.shape[0]]
            jobs = self._jobs(bounds, per_row, self.block_rows)
            turns = [jobs[i : i + self.n_threads] for i in range(0, len(jobs), self.n_threads)]
            for turn in track(turns, description, len(turns)) if len(jobs) > 4 else turns:
                # Read here, since a file need not allow several readers.
                blocks = (
                    (_prepared(self.table[start:stop], rows, self.device), *parts)
                    for _, start, stop, rows, parts in turn
                )
                yield from in_threads(lambda block: function(*block), blocks, len(turn))
            return
        import dask

        shared = dask.delayed(function, traverse=False)  # sent to each worker once
        tasks = [
            dask.delayed(_map_partition)(
                remote.parts[i], shared, rows, parts, self.block_rows, self.device
            )
            for i, _, _, rows, parts in self._jobs(remote.cuts, per_row, self.shape[0])
        ]
        for results in track(computed(tasks), description, len(tasks)):
            yield from results

    def map_finite[Result](
        self, function: Callable[[Any], Result], description: str
    ) -> Iterator[Result]:
        """`map` that refuses infinity in the same pass over the rows."""
        first_row = 0
        for keys, results in self.map(partial(_if_finite, function), description):
            self.refuse_infinite(keys, first_row)
            first_row += len(keys)
            yield from results

    def keys(self) -> np.ndarray:
        """The keys by which rows are sampled. This is also the check for infinity."""
        keys = np.concatenate(list(self.map(row_keys, f"Reading {self.name}")))
        self.refuse_infinite(keys)
        return keys

    def refuse_infinite(self, keys: np.ndarray, first_row: int = 0) -> None:
        if (bad := np.flatnonzero(~np.isfinite(keys))[:1] + first_row).size:
            row = bad[0] if self.selected is None else self.selected[bad[0]]
            require_finite(self.take(bad), self.name, first_row=int(row), allow_gaps=True)
            raise InputError(f"{self.name} holds values too large to compute with in row {row}.")

    def take(self, rows: np.ndarray) -> Any:
        """These rows, in this order, in main memory."""
        if type(self.table) is np.ndarray or sparse.issparse(self.table):
            return _prepared(
                self.table, rows if self.selected is None else self.selected[rows], None
            )
        order = np.argsort(rows)
        parts = list(replace(self[rows[order]], device=None).map(to_host, f"Sampling {self.name}"))
        return concatenated(parts)[np.argsort(order)]

    def _jobs(
        self, bounds: list[int], per_row: tuple[np.ndarray, ...], most_rows: int
    ) -> list[tuple[int, int, int, Any, list[np.ndarray]]]:
        """For each block with rows that count: its number, bounds, those rows and their vectors."""
        cuts = bounds if self.selected is None else np.searchsorted(self.selected, bounds).tolist()
        return [
            (
                i,
                start,
                stop,
                None if self.selected is None else self.selected[first:last] - start,
                [vector[first:last] for vector in per_row],
            )
            for i, ((start, stop), (cut, next_cut)) in enumerate(
                zip(pairwise(bounds), pairwise(cuts), strict=True)
            )
            # Rows that count several times can overfill a block.
            for first, last in pairwise([*range(cut, next_cut, most_rows), next_cut])
        ]


def as_blocks(X: Any, name: str) -> RowBlocks:
    """Wrap a table without copying it, if it is a numeric array of any kind."""
    if isinstance(X, RowBlocks):
        return X
    if is_dask(X):
        X = _with_whole_rows(X, name)
    elif sparse.issparse(X) or isinstance(X, np.matrix) or not _is_numeric_array(X):
        return RowBlocks(as_numbers(X, name), name)
    if len(X.shape) != 2 or 0 in X.shape:
        as_numbers(np.broadcast_to(0.0, tuple(X.shape)), name)  # raises, in the usual words
    return RowBlocks(X, name)


def _with_whole_rows(X: Any, name: str) -> Any:
    """A Dask array whose chunks have known sizes and all columns, and are CSR if sparse."""
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    if X.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold only numbers, but its type is {X.dtype}.")
    if X.ndim != 2:
        return X
    X = X.rechunk({1: -1})
    if not sparse.issparse(X._meta):
        return X
    meta = sparse.csr_array((0, 0), dtype=np.float32 if X.dtype == np.float32 else np.float64)
    return X.map_blocks(partial(_checked_csr, name, meta.dtype), meta=meta)


def _checked_csr(name: str, dtype: np.dtype, chunk: Any, block_info: Any = None) -> Any:
    rows = sparse.csr_array(chunk, dtype=dtype)
    require_finite(rows, name, first_row=block_info[0]["array-location"][0][0])
    return rows


def _is_numeric_array(X: Any) -> bool:
    kind = getattr(getattr(X, "dtype", None), "kind", "O")
    return is_torch_array(X) or (
        kind in "biuf" and hasattr(X, "shape") and hasattr(X, "__getitem__")
    )


def _prepared(block: Any, rows: np.ndarray | None, device: str | None) -> Any:
    """A block as floats, on the device that will work on it."""
    if sparse.issparse(block):
        return block if rows is None else block[rows]
    if is_torch_array(block):
        # Apple's GPUs have no double precision, which the sampling keys need.
        block = on_host(block) if block.is_mps else block.detach()
    elif not is_cupy_array(block):
        block = np.asarray(block)
    if rows is not None:
        block = block[to_device_of(rows, block)]
    xp = namespace(block)
    if block.dtype not in (xp.float32, xp.float64):
        block = xp.astype(block, xp.float32 if block.itemsize <= 2 else xp.float64)
    if device is None:
        return block
    import torch

    # torch takes neither negative strides nor read-only memory.
    return torch.asarray(block.copy() if xp is np else block, device=device)


def _if_finite[Result](
    function: Callable[[Any], Result], block: Any
) -> tuple[np.ndarray, list[Result]]:
    keys = row_keys(block)
    return keys, [function(block)] if np.isfinite(keys).all() else []


def _map_partition[Result](
    partition: Any,
    function: Callable[..., Result],
    rows: np.ndarray | None,
    parts: list[np.ndarray],
    block_rows: int,
    device: str | None,
) -> list[Result]:
    return list(RowBlocks(partition, "", block_rows, device, rows).map(function, "", *parts))
