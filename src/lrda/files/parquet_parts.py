"""A Parquet file or folder as a table: whole, or in ranges of rows."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.parquet_folders import find_parts, folder_columns
from lrda.files.parquet_readers import open_reader, read_schema, read_whole, refusing_damage
from lrda.files.table import Table
from lrda.tables.arrow import from_arrow, index_notes, stored_index
from lrda.tables.names import listed

_BATCH_VALUES, _MOST_BATCH_ROWS = 2**21, 65_536


@dataclass(frozen=True)
class _File:
    path: Path
    stored: list[str]
    index: list[str]
    ranges: dict[str, range]
    """An index that counts evenly is only described in the metadata."""
    folder_cells: dict[str, str | None]

    @classmethod
    def of(cls, path: Path, schema: Any, n_rows: int, folder_cells: dict[str, str | None]) -> Self:
        ranges, names = {}, schema.names
        for index in index_notes(schema):
            if isinstance(index, dict) and index.get("name") not in (None, *names):
                ids = range(index["start"], index["stop"], index["step"])
                # The parts of a partitioned table each describe the index of the whole.
                if len(ids) == n_rows:
                    ranges[str(index["name"])] = ids
        cells = {name: cell for name, cell in folder_cells.items() if name not in names}
        return cls(path, names, [*stored_index(schema), *ranges], ranges, cells)

    @property
    def columns(self) -> set[str]:
        return {*self.stored, *self.ranges, *self.folder_cells}

    def table(self, cells: pl.DataFrame, first_row: int) -> Table:
        rows = np.arange(first_row, first_row + cells.height)
        added = {name: pl.lit(cell, pl.String) for name, cell in self.folder_cells.items()}
        added |= {
            name: pl.lit(pl.Series(ids.start + ids.step * rows))
            for name, ids in self.ranges.items()
        }
        cells = cells.with_columns(**added) if added else cells
        return Table(str(self.path), cells, rows + 1, index=self.index)


def read_parquet(path: Path) -> Table:
    """One whole file."""
    with refusing_damage(path):
        cells = read_whole(path, schema := read_schema(path))
        if not cells.height:
            raise InputError(f"{path} has no rows.")
        return _File.of(path, schema, cells.height, {}).table(cells, 0)


class ParquetParts:
    """A file or a folder as one table. Reading on from the last range decodes nothing twice."""

    def __init__(self, path: Path) -> None:
        self.starts, self.values_a_row = [0], 1
        self._groups: list[tuple[_File, int, int]] = []
        """Each with its number and its first row within its file."""
        for part in find_parts(path) if path.is_dir() else [path]:
            cells = folder_columns(part, path) if path.is_dir() else {}
            with refusing_damage(part):
                schema = read_schema(part)
                sizes, n_values = open_reader(part).groups()
                file = _File.of(part.resolve(), schema, sum(sizes), cells)
            if not any(sizes):
                continue
            if self._groups:
                file = _like_first(file, self._groups[0][0])
            self.values_a_row, first_start = max(self.values_a_row, n_values), self.starts[-1]
            for number in np.flatnonzero(sizes).tolist():
                self._groups.append((file, number, self.starts[-1] - first_start))
                self.starts.append(self.starts[-1] + sizes[number])
        if not self._groups:
            raise InputError(f"{path} has no rows.")

    def tables(self, start: int, stop: int, columns: Sequence[str] | None) -> Iterator[Table]:
        """The rows of the range, in pieces that each lie within one file."""
        # Taken out while in use, so that threads never share it.
        at, asked, table, batches = vars(self).pop("_cursor", (0, None, None, None))
        group = bisect_right(self.starts, start) - 1
        if table is None or asked != columns or not self.starts[group] <= at <= start:
            at, batches = self.starts[group], self._batches(group, columns)
            table = next(batches)
        while True:
            first, last = max(start - at, 0), min(stop - at, len(table.rows))
            if first < last:
                yield replace(table, cells=table.cells[first:last], rows=table.rows[first:last])
            if at + len(table.rows) >= stop:
                break
            at, table = at + len(table.rows), next(batches)
        if stop < self.starts[-1]:
            vars(self)["_cursor"] = at, columns, table, batches

    def _batches(self, first_group: int, columns: Sequence[str] | None) -> Iterator[Table]:
        size = min(max(_BATCH_VALUES // self.values_a_row, 256), _MOST_BATCH_ROWS)
        wanted = set(columns or ())
        for file, number, row in self._groups[first_group:]:
            stored = [name for name in file.stored if name in wanted] if wanted else file.stored
            with refusing_damage(file.path):
                # Without a column of its own, a batch would have no height.
                batches = open_reader(file.path).batches(number, size, stored or file.stored[:1])
                for batch in batches:
                    yield file.table(from_arrow(batch, only_text_has_levels=True), row)
                    row += batch.num_rows

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cursor"}


def _like_first(file: _File, first: _File) -> _File:
    if odd := sorted(first.columns ^ file.columns):
        raise InputError(
            f"The parts {first.path} and {file.path} differ in the column {listed(odd)}."
        )
    # Thousands of wide parts then share one list of names.
    return replace(file, stored=first.stored) if file.stored == first.stored else file
