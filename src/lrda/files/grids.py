"""From a grid of cells as people save it to named columns: finding the header and the rows."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.delimited import Delimited
from lrda.files.header import (
    Head,
    find_start,
    is_remark,
    is_turned,
    lacks_first_name,
    may_be_a_text,
)
from lrda.files.table import Table
from lrda.tables.names import listed, made_unique

TypedColumns = Callable[[Sequence[str]], Collection[int]]
"""From a header, with "" for no name: the positions of the columns that will be needed as text."""

_HEAD_ROWS, _EDGE_ROWS = 50, 12
_MOST_TURNED_ROWS = 100_000
_TOTALS = ("total", "totals", "grand total", "sum")


def table_from_grid(
    grid: pl.DataFrame | Delimited,
    name: str,
    expected: Collection[str],
    typed_columns: TypedColumns | None = None,
) -> Table:
    """Drop titles, empty rows and a row of totals. `expected` names help to spot the header.

    Every cell is text, unless `typed_columns` lets a text file parse the other columns' numbers.
    """
    top = grid.top if isinstance(grid, Delimited) else grid
    top_rows = _filled_rows(top)
    if not len(top_rows):
        raise InputError(f"{name} is empty.")
    head = _texts(top[top_rows[:_HEAD_ROWS]])
    start, has_header = find_start(head, expected)
    header, below = head[start], head[start + 1 :]
    if has_header and below and lacks_first_name(header, below):
        header = ["", *header[:-1]]
    first = int(top_rows[start + 1] if has_header and below else top_rows[start] + has_header)
    parsed = None
    if isinstance(grid, Delimited) and typed_columns and below:
        parsed = grid.with_numbers(first, typed_columns(header if has_header else [""] * top.width))
    body, has_decimal_commas = parsed or (_all_cells(grid)[first:], False)
    rows = _filled_rows(body)
    may_be_turned = top.width > 2 and start + has_header + len(rows) <= _MOST_TURNED_ROWS
    first_column = chain(top.to_series()[:first], body.to_series())
    if may_be_turned and is_turned(head, first_column, expected):
        warnings.warn(f"{name} has its samples in columns, and is read turned.", stacklevel=2)
        cells = _all_cells(grid)
        return table_from_grid(cells[_filled_rows(cells)].transpose(), name, expected)
    if has_header and may_be_a_text(head[start], below, expected):
        warnings.warn(
            f"{name}: took row {top_rows[start] + 1}, {' '.join(head[start])!r}, for a header. If "
            "it is one of the texts, put a header such as 'text' above it.",
            stacklevel=2,
        )
    if not len(rows):
        raise InputError(f"{name} has a header but no rows.")
    cells = body[: len(rows)] if rows[-1] + 1 == len(rows) else body[rows]
    rows = rows + first + 1
    kept = _kept_columns(cells, header if has_header else None, rows, name)
    names = _column_names(header, kept, name) if has_header else range(1, len(kept) + 1)
    named = partial(_named, kept, list(map(str, names)))
    table = Table(name, named(cells), rows, has_header, has_decimal_commas=has_decimal_commas)
    if parsed:
        table = replace(table, as_text=lambda rows: named(_all_cells(grid)[rows - 1]))
    return _without_totals(_without_remarks(table))


def _all_cells(grid: pl.DataFrame | Delimited) -> pl.DataFrame:
    return grid.cells if isinstance(grid, Delimited) else grid


def _kept_columns(
    cells: pl.DataFrame, header: Sequence[str] | None, rows: np.ndarray, name: str
) -> list[int]:
    """The positions of those that have a name or a cell."""
    last = max(at for at, title in enumerate(header) if title) if header else cells.width
    kept = []
    for at in range(cells.width):
        if not (header and header[at]):
            if not (filled := _is_filled(cells.to_series(at))).any():
                continue
            if at > last:
                raise InputError(
                    f"{name}, row {rows[filled.argmax()]} has a cell in column {at + 1}, but the "
                    f"header has only {last + 1}. "
                    "Name every column, and quote text that holds the separator."
                )
        kept.append(at)
    return kept


def _named(positions: list[int], names: list[str], cells: pl.DataFrame) -> pl.DataFrame:
    frame = cells.clone() if len(positions) == cells.width else cells[:, positions]
    frame.columns = names
    return frame


def _texts(cells: pl.DataFrame) -> Head:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in cells.rows()]


def _is_filled(column: pl.Series) -> np.ndarray:
    if column.dtype != pl.String:
        return column.is_not_null().to_numpy()
    return column.str.contains(r"\S").fill_null(False).to_numpy()


def _filled_rows(grid: pl.DataFrame) -> np.ndarray:
    filled = np.zeros(grid.height, dtype=bool)
    for column in grid:
        empty = np.flatnonzero(~filled)
        if not len(empty):
            break
        filled[empty] = _is_filled(column.gather(empty) if filled.any() else column)
    return np.flatnonzero(filled)


def _column_names(header: Sequence[str], positions: list[int], name: str) -> list[str]:
    # NumPy's savetxt puts "# " before the header.
    names = [header[at].removeprefix("# ") or f"Unnamed: {at}" for at in positions]
    # Each saving of an index by pandas adds another "Unnamed: 0".
    counts = Counter(column for column in names if not column.startswith("Unnamed: "))
    if repeated := [column for column, count in counts.items() if count > 1]:
        raise InputError(
            f"{name} has several columns named {listed(repeated)}. Rename them; or, if its "
            "samples are in columns, save it with one sample a row."
        )
    return made_unique(names)


def _without_remarks(table: Table) -> Table:
    """Units below the header, and notes below the last row."""
    if table.has_header and not _has_a_number(table.cells.row(0)):
        top = _texts(table.cells.head(_EDGE_ROWS))
        if is_remark(top[0], top[1:]):
            table = _without_row(table, 0, "which holds no values")
    bottom = [] if _has_a_number(table.cells.row(-1)) else _texts(table.cells.tail(_EDGE_ROWS))
    while bottom and is_remark(bottom.pop(), bottom[: _EDGE_ROWS // 2]):
        table = _without_row(table, -1, "which holds no values")
    return table


def _has_a_number(row: Sequence[object]) -> bool:
    return any(isinstance(cell, float) for cell in row)


def _without_totals(table: Table) -> Table:
    for column, cell in table.cells.row(-1, named=True).items():
        is_total = isinstance(cell, str) and cell.strip(" :").lower() in _TOTALS
        if is_total and len(table.rows) > 2 and (table.cells[column] == cell).sum() == 1:
            return _without_row(table, -1, repr(cell))
    return table


def _without_row(table: Table, edge: Literal[0, -1], what: str) -> Table:
    warnings.warn(f"{table.name}: left out row {table.rows[edge]}, {what}.", stacklevel=2)
    kept = slice(1, None) if edge == 0 else slice(-1)
    return replace(table, cells=table.cells[kept], rows=table.rows[kept])
