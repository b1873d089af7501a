"""A table too large to load: its first rows tell the columns apart, and its features stay put."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.columns import Chosen, choose_columns, labels_in, named_features
from lrda.files.dataset import TEXT, Dataset, Layout, Roles
from lrda.files.numbers import as_matrix
from lrda.files.stored import PARTITION_BYTES, StoredRows
from lrda.files.stored_arrays import NpyRows
from lrda.files.table import Table, table_from_array

_HEAD_ROWS = 1000


class Parts(Protocol):
    starts: list[int]
    """The row numbers at which reading can begin cheaply, and then the number of rows."""

    def tables(self, start: int, stop: int, columns: Sequence[str] | None) -> Iterator[Table]:
        """The rows of a range, with at least these columns."""


class NpyParts:
    """A .npy file whose columns have names or roles."""

    def __init__(self, stored: NpyRows, name: str) -> None:
        self._stored, self._name = stored, name
        self.starts = stored.cuts()

    def tables(self, start: int, stop: int, columns: Sequence[str] | None) -> Iterator[Table]:
        for first, last in pairwise(
            [start, *(at for at in self.starts if start < at < stop), stop]
        ):
            block = self._stored[first:last]
            table = table_from_array(block.ravel() if block.dtype.names else block, self._name)
            yield replace(table, rows=table.rows + first)


class TableRows(StoredRows):
    """The feature columns of `parts`, read by the same rules as those of a small table."""

    def __init__(self, parts: Parts, columns: list[str], head: np.ndarray) -> None:
        self._parts, self._columns = parts, columns
        self.shape, self.dtype = (parts.starts[-1], head.shape[1]), head.dtype

    def _read(self, start: int, stop: int) -> np.ndarray:
        blocks = []
        for table in self._parts.tables(start, stop, self._columns):
            blocks.append(as_matrix(table, named_features(table, self._columns, self._columns)))
            if (width := blocks[-1].shape[1]) != self.shape[1]:
                raise InputError(
                    f"{table.name}, row {table.rows[0]} has {width} features, "
                    f"but the first rows have {self.shape[1]}."
                )
        return np.concatenate(blocks, dtype=self.dtype)

    def cuts(self) -> list[int]:
        cuts, least = [0], self.rows_in(PARTITION_BYTES) // 2
        for start in self._parts.starts[1:-1]:
            if start - cuts[-1] > least:
                cuts.append(start)
        return [*cuts, len(self)]


def dataset_from_parts(
    parts: Parts, name: str, folder: Path, roles: Roles, like: Layout | None
) -> Dataset:
    """Labels and ids are read now. Image paths are relative to `folder`."""
    n_rows = parts.starts[-1]
    head, chosen = choose_columns(
        _joined(parts, min(n_rows, _HEAD_ROWS), name), folder, roles, like
    )
    if head.images is not None:
        return choose_columns(_joined(parts, n_rows, name), folder, roles, like)[0]
    y, ids = _labels_and_ids(parts, chosen)
    return replace(head, X=TableRows(parts, chosen.features, head.X), y=y, ids=ids)


def _joined(parts: Parts, n_rows: int, name: str) -> Table:
    tables = list(parts.tables(0, n_rows, None))
    cells = pl.concat([table.cells for table in tables], how="diagonal_relaxed")
    return Table(name, cells, np.arange(1, n_rows + 1), tables[0].has_header)


def _labels_and_ids(parts: Parts, chosen: Chosen) -> tuple[np.ndarray | None, np.ndarray]:
    n_rows, at, y = parts.starts[-1], 0, None
    ids = np.arange(n_rows) if chosen.id is None else np.empty(n_rows, TEXT)
    columns = [name for name in (chosen.label, chosen.id) if name is not None]
    for table in parts.tables(0, n_rows, columns) if columns else ():
        rows = slice(at, at := at + len(table.rows))
        if chosen.id is not None:
            ids[rows] = np.array(table.texts(chosen.id), TEXT)
        if chosen.label is not None and (labels := labels_in(table, chosen.label)) is not None:
            y = np.full(n_rows, None) if y is None else y
            y[rows] = labels
    return y, ids
