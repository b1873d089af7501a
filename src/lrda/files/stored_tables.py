"""A table too large to load: its first rows tell the columns apart, and its features stay put."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.columns import choose_columns, feature_block, labels_in
from lrda.files.dataset import TEXT, Dataset, Layout, Roles
from lrda.files.stored_arrays import NpyRows
from lrda.files.table import Table, table_from_array
from lrda.tables.cells import Values, as_frame, read_values
from lrda.tables.named import Kind
from lrda.tables.stored import PARTITION_BYTES, StoredRows, concatenated, dtype_of, schema_of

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

    def __init__(
        self, parts: Parts, as_block: Callable[[Values], Any], kinds: Mapping[str, Kind]
    ) -> None:
        self._parts, self._as_block, self._kinds = parts, as_block, kinds
        first = self._block(next(parts.tables(0, 1, list(kinds))))
        self.shape, self.dtype = (parts.starts[-1], first.shape[1]), dtype_of(first)
        self.schema = schema_of(first)

    def _block(self, table: Table) -> Any:
        return self._as_block(read_values(table.cells, self._kinds, table.refuse))

    def _read(self, start: int, stop: int) -> Any:
        blocks = []
        for table in self._parts.tables(start, stop, list(self._kinds)):
            blocks.append(self._block(table))
            if (width := blocks[-1].shape[1]) != self.shape[1]:
                raise InputError(
                    f"{table.name}, row {table.rows[0]} has {width} features, "
                    f"but the first rows have {self.shape[1]}."
                )
        return concatenated(blocks, self.dtype)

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
    first = _joined(parts, min(n_rows, _HEAD_ROWS), name)
    head, chosen = choose_columns(first, folder, roles, like, partial(TableRows, parts, as_frame))
    if head.images is not None:
        return choose_columns(_joined(parts, n_rows, name), folder, roles, like)[0]
    X = TableRows(parts, partial(feature_block, names=head.feature_names), chosen.features)
    named = {"y": chosen.label, "domains": chosen.domain, "weights": chosen.weight}
    ids = np.arange(n_rows) if chosen.id is None else np.empty(n_rows, TEXT)
    texts: dict[str, Any] = dict.fromkeys(named)
    for rows, table in _pieces(parts, list(filter(None, [chosen.id, *named.values()]))):
        if chosen.id:
            ids[rows] = np.array(table.texts(chosen.id), TEXT)
        for role, column in named.items():
            if column and (labels := labels_in(table, column)) is not None:
                if texts[role] is None:
                    texts[role] = np.full(n_rows, None)
                texts[role][rows] = labels
    return replace(head, X=X, ids=ids, **texts)


def _joined(parts: Parts, n_rows: int, name: str) -> Table:
    tables = list(parts.tables(0, n_rows, None))
    cells = pl.concat([table.cells for table in tables], how="diagonal_relaxed")
    return replace(tables[0], name=name, cells=cells, rows=np.arange(1, n_rows + 1))


def _pieces(parts: Parts, columns: list[str]) -> Iterator[tuple[slice, Table]]:
    at = 0
    for table in parts.tables(0, parts.starts[-1], columns) if columns else ():
        yield slice(at, at := at + len(table.rows)), table
