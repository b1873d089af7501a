"""Features that stay in their files and are read a block of rows at a time."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

_BLOCK_BYTES = 8 * 2**20
PARTITION_BYTES = 32 * 2**20


class StoredRows:
    """A read-only matrix. `X[start:stop]` and `X[row_numbers]` give arrays; nothing else reads.

    `LRDA` takes it in place of an array.
    """

    shape: tuple[int, int]
    dtype: np.dtype
    ndim = 2

    def _read(self, start: int, stop: int) -> np.ndarray:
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
        return max(n_bytes // (self.shape[1] * self.dtype.itemsize), 1)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        step = self.rows_in(_BLOCK_BYTES)
        if isinstance(rows, slice):
            span = range(len(self))[rows]
            if span.step == 1 and 0 < len(span) <= step:
                return self._read(span.start, span.stop)
            rows = np.arange(span.start, span.stop, span.step)
        rows = np.asarray(rows)
        if (
            rows.ndim != 1
            or rows.dtype.kind not in "iu"
            or ((rows < 0) | (rows >= len(self))).any()
        ):
            raise IndexError(f"Give a slice, or a vector of row numbers below {len(self)}.")
        taken = np.empty((len(rows), self.shape[1]), self.dtype)
        order = np.argsort(rows, kind="stable")
        ascending, first = rows[order], 0
        while first < len(rows):
            start = int(ascending[first])
            last = int(np.searchsorted(ascending, start + step))
            block = self._read(start, int(ascending[last - 1]) + 1)
            is_whole = len(block) == last - first and np.diff(ascending[first:last]).all()
            taken[order[first:last]] = block if is_whole else block[ascending[first:last] - start]
            first = last
        return taken

    def to_dask(self) -> Any:
        """A Dask array whose workers read the files themselves, under the same paths."""
        import dask
        import dask.array

        shared = dask.delayed(self, traverse=False)
        return dask.array.concatenate(
            [
                dask.array.from_delayed(
                    shared[start:stop], (stop - start, self.shape[1]), self.dtype
                )
                for start, stop in pairwise(self.cuts())
            ]
        )


class Floats(StoredRows):
    """Some columns of a stored matrix, as floats that are checked to be finite."""

    def __init__(self, stored: StoredRows, name: str, columns: Sequence[int] | None) -> None:
        self._stored, self._name, self._columns = stored, name, columns
        self.shape = (len(stored), stored.shape[1] if columns is None else len(columns))
        self.dtype = np.result_type(stored.dtype, np.float32)

    def _read(self, start: int, stop: int) -> np.ndarray:
        from lrda.estimators.columns import require_finite

        block = self._stored._read(start, stop)
        block = block if self._columns is None else block[:, self._columns]
        require_finite(block, self._name, first_row=start)
        return np.ascontiguousarray(block, self.dtype)

    def cuts(self) -> list[int]:
        return self._stored.cuts()


class Selected(StoredRows):
    """The rows of a stored matrix that have these ascending numbers."""

    def __init__(self, stored: StoredRows, rows: np.ndarray) -> None:
        self._stored, self._rows = stored, rows
        self.shape, self.dtype = (len(rows), stored.shape[1]), stored.dtype

    def _read(self, start: int, stop: int) -> np.ndarray:
        return self._stored[self._rows[start:stop]]

    def cuts(self) -> list[int]:
        return np.unique(np.searchsorted(self._rows, self._stored.cuts())).tolist()


class Stacked(StoredRows):
    """Matrices of any kind, one below the other."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts
        self._bounds = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()
        self.shape = (self._bounds[-1], parts[0].shape[1])
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def _read(self, start: int, stop: int) -> np.ndarray:
        blocks = [
            part[max(start - first, 0) : min(stop, last) - first]
            for part, (first, last) in zip(self._parts, pairwise(self._bounds), strict=True)
            if first < stop and start < last
        ]
        dense = [block.toarray() if sparse.issparse(block) else block for block in blocks]
        return np.concatenate(dense, dtype=self.dtype)
