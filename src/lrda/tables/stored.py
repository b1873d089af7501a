"""Rows that stay in their files or on a cluster, and are read a block at a time.

A block is a matrix or, where some columns are not numbers, a Polars frame.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

_BLOCK_BYTES = 8 * 2**20
PARTITION_BYTES = 32 * 2**20
_PARTITIONS_IN_FLIGHT = 32
_FRAME_ROW_BYTES = 256
"""The least that a row of a frame counts as, since a single cell may hold a long text."""

OfBlock = Callable[[Any, int], Any]
"""A function of a block and the number of its first row."""


class StoredRows:
    """A read-only table. `X[start:stop]` and `X[row_numbers]` give blocks; nothing else reads.

    `LRDA` takes it in place of an array.
    """

    shape: tuple[int, int]
    dtype: np.dtype
    ndim = 2
    schema: Any = None
    """The Polars schema of the blocks, if they are frames."""

    def _read(self, start: int, stop: int) -> Any:
        """The rows of a range that is not empty."""
        raise NotImplementedError

    def cuts(self) -> list[int]:
        """Row numbers, from 0 to the end, between which a worker can read efficiently."""
        return [*range(0, len(self), self.rows_in(PARTITION_BYTES)), len(self)]

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        return self.shape[0] * self.shape[1] * self.dtype.itemsize

    def rows_in(self, n_bytes: int) -> int:
        """How many rows fit, and at least one."""
        row_bytes = self.shape[1] * self.dtype.itemsize
        return max(n_bytes // max(row_bytes, 0 if self.schema is None else _FRAME_ROW_BYTES), 1)

    def __getitem__(self, rows: slice | np.ndarray) -> Any:
        if isinstance(rows, slice):
            span = range(len(self))[rows]
            if span.step == 1 and 0 < len(span) <= self.rows_in(_BLOCK_BYTES):
                return self._read(span.start, span.stop)
            rows = np.arange(span.start, span.stop, span.step)
        rows = np.asarray(rows)
        if (
            rows.ndim != 1
            or rows.dtype.kind not in "iu"
            or ((rows < 0) | (rows >= len(self))).any()
        ):
            raise IndexError(f"Give a slice, or a vector of row numbers below {len(self)}.")
        order = np.argsort(rows, kind="stable")
        if self.schema is not None:
            frames = [frame for _, frame in self._gather(rows[order])]
            return concatenated(frames or [self._read(0, 1)])[np.argsort(order)]
        taken = np.empty((len(rows), self.shape[1]), self.dtype)
        for places, block in self._gather(rows[order]):
            taken[order[places]] = block
        return taken

    def _gather(self, ascending: np.ndarray) -> Iterator[tuple[slice, Any]]:
        """Runs of these row numbers, each with its rows."""
        first = 0
        while first < len(ascending):
            start = int(ascending[first])
            last = int(np.searchsorted(ascending, start + self.rows_in(_BLOCK_BYTES)))
            wanted = ascending[first:last] - start
            block = self._read(start, start + int(wanted[-1]) + 1)
            is_whole = len(block) == len(wanted) and np.diff(wanted).all()
            yield slice(first, last), block if is_whole else block[wanted]
            first = last

    def to_dask(self) -> Any:
        """A Dask array whose workers read the files themselves, under the same paths.

        Frames make no array. They become `Partitions`, which the methods take as well.
        """
        import dask

        shared, cuts = dask.delayed(self, traverse=False), self.cuts()
        parts = [shared[start:stop] for start, stop in pairwise(cuts)]
        remote = Partitions(parts, cuts, self.shape[1], self.schema)
        return remote if self.schema is not None else remote.to_array(self.dtype)


class Mapped(StoredRows):
    """Stored rows that pass through a function as they are read."""

    def __init__(self, stored: StoredRows, function: OfBlock, sample: Any) -> None:
        """`sample` is any result of `function`, and gives the width and the types."""
        self._stored, self._function = stored, function
        self.shape, self.schema = (len(stored), sample.shape[1]), schema_of(sample)
        self.dtype = dtype_of(sample)

    def _read(self, start: int, stop: int) -> Any:
        return self._function(self._stored._read(start, stop), start)

    def cuts(self) -> list[int]:
        return self._stored.cuts()


class Unfolded(Mapped):
    """A frame in memory, of which a function would make too large a matrix to hold at once."""

    def __init__(self, frame: Any, function: OfBlock, sample: Any) -> None:
        super().__init__(Stacked([frame]), function, sample)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """For the methods that need all rows."""
        return np.asarray(self[:], dtype)


class Selected(StoredRows):
    """The rows of a stored table that have these ascending numbers."""

    def __init__(self, stored: StoredRows, rows: np.ndarray) -> None:
        self._stored, self._rows = stored, rows
        self.shape, self.dtype = (len(rows), stored.shape[1]), stored.dtype
        self.schema = stored.schema

    def _read(self, start: int, stop: int) -> Any:
        return self._stored[self._rows[start:stop]]

    def cuts(self) -> list[int]:
        return np.unique(np.searchsorted(self._rows, self._stored.cuts())).tolist()


class Stacked(StoredRows):
    """Tables of any kind, one below the other."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts
        self._bounds = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()
        self.shape = (self._bounds[-1], parts[0].shape[1])
        self.dtype = np.result_type(*map(dtype_of, parts))
        self.schema = schema_of(parts[0])

    def _read(self, start: int, stop: int) -> Any:
        blocks = [
            part[max(start - first, 0) : min(stop, last) - first]
            for part, (first, last) in zip(self._parts, pairwise(self._bounds), strict=True)
            if first < stop and start < last
        ]
        dense = [block.toarray() if sparse.issparse(block) else block for block in blocks]
        return concatenated(dense, self.dtype)


@dataclass(frozen=True)
class Partitions:
    """Blocks that Dask computes."""

    parts: list[Any]
    cuts: list[int]
    """The first row of each, and then the number of rows."""
    width: int
    schema: Any = None
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return self.cuts[-1], self.width

    def each(self, function: OfBlock) -> list[Any]:
        """The delayed results."""
        import dask

        shared = dask.delayed(function, traverse=False)  # sent to each worker once
        return [shared(part, start) for part, start in zip(self.parts, self.cuts, strict=False)]

    def to_array(self, dtype: np.dtype) -> Any:
        import dask.array

        shapes = [(length, self.width) for length in np.diff(self.cuts).tolist()]
        return dask.array.concatenate(
            [
                dask.array.from_delayed(part, shape, dtype)
                for part, shape in zip(self.parts, shapes, strict=True)
            ]
        )

    def __getitem__(self, ascending: np.ndarray) -> Partitions:
        cuts = np.searchsorted(ascending, self.cuts)
        parts = [
            part[ascending[first:last] - start]
            for part, start, (first, last) in zip(
                self.parts, self.cuts, pairwise(cuts), strict=False
            )
            if first < last
        ]
        return replace(self, parts=parts, cuts=np.unique(cuts).tolist())


def schema_of(table: Any) -> Any:
    """The Polars schema of a frame or of blocks of frames. A matrix has None."""
    return getattr(table, "schema", None)


def dtype_of(table: Any) -> np.dtype:
    """A frame's cells count as eight bytes each."""
    return table.dtype if schema_of(table) is None else np.dtype(np.float64)


def is_dask(table: Any) -> bool:
    # An xarray has the method even without Dask behind it.
    return hasattr(table, "__dask_graph__") and table.__dask_graph__() is not None


def concatenated(blocks: Sequence[Any], dtype: np.dtype | None = None) -> Any:
    """Vectors, matrices or frames, one below the other; sparse if any is."""
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack(list(map(sparse.csr_array, blocks)), format="csr", dtype=dtype)
    if schema_of(blocks[0]) is None:
        return np.concatenate(blocks, dtype=dtype)
    import polars as pl

    return pl.concat(blocks, how="vertical_relaxed")


def selected(table: Any, ascending: np.ndarray) -> Any:
    """These rows. What is stored stays stored."""
    return Selected(table, ascending) if isinstance(table, StoredRows) else table[ascending]


def loaded(table: Any, ascending: np.ndarray) -> Any:
    """These rows, in this process's memory."""
    blocks = list(each_block(selected(table, ascending), lambda block, _: block))
    return blocks[0] if len(blocks) == 1 else concatenated(blocks)


def each_block(table: Any, function: OfBlock) -> Iterator[Any]:
    """`function` of each block, in order. A table in memory is one block."""
    if isinstance(table, StoredRows):
        step = table.rows_in(_BLOCK_BYTES)
        for start in range(0, len(table), step):
            yield function(table[start : start + step], start)
    elif (remote := as_partitions(table)) is not None:
        yield from computed(remote.each(function))
    else:
        yield function(table, 0)


def computed(tasks: Sequence[Any]) -> Iterator[Any]:
    """The results of delayed tasks in order, with few enough at a time to fit in memory."""
    import dask

    for start in range(0, len(tasks), _PARTITIONS_IN_FLIGHT):
        yield from dask.compute(*tasks[start : start + _PARTITIONS_IN_FLIGHT])


def mapped(table: Any, function: OfBlock, sample: Any) -> Any:
    """`function` of the blocks, as a table of the same kind. `sample` is as in `Mapped`."""
    if isinstance(table, StoredRows):
        return Mapped(table, function, sample)
    if (remote := as_partitions(table)) is not None:
        return Partitions(remote.each(function), remote.cuts, sample.shape[1]).to_array(
            sample.dtype
        )
    return function(table, 0)


def kept_by_workers(table: Any) -> Any:
    """On a cluster, a table whose blocks are computed only once. Workers spill them to disk."""
    if not is_dask(table):
        return table
    import dask

    is_on_cluster = dask.config.get("scheduler", None) == "dask.distributed"
    return table.persist() if is_on_cluster else table


def with_columns(table: Any, positions: Sequence[int]) -> Any:
    """These columns of a matrix or a frame. Nothing is copied if that is all of them, in order."""
    if list(positions) == list(range(table.shape[1])):
        return table
    if isinstance(table, StoredRows):
        choose = partial(_columns, list(positions))
        return Mapped(table, choose, choose(table._read(0, 1), 0))
    return _columns(list(positions), table, 0)


def _columns(positions: list[int], block: Any, first_row: int) -> Any:
    return block[:, positions]


def as_partitions(table: Any) -> Partitions | None:
    """None for a table that is not on Dask."""
    if not is_dask(table):
        return table if isinstance(table, Partitions) else None
    table = table.rechunk({1: -1})
    cuts = np.cumsum([0, *table.chunks[0]]).tolist()
    return Partitions(list(table.to_delayed().ravel()), cuts, table.shape[1])
