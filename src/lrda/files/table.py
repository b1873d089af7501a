"""Named columns, with what a message needs to point at a cell."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.spreadsheet import as_typed
from lrda.tables.frames import from_columns


@dataclass(frozen=True)
class Table:
    """Named columns. Those without a header are named by position, from "1"."""

    name: str
    cells: pl.DataFrame
    rows: np.ndarray
    """The number that a spreadsheet shows beside each row."""
    has_header: bool = True
    index: Sequence[str] = ()
    """The columns that the file itself marks as an index."""
    usual_label: str | None = None
    """What stands for `--label` where the format has a convention."""
    as_text: Callable[[np.ndarray], pl.DataFrame] | None = None
    """For a text file whose numbers are parsed already: the cells of these `rows` as typed."""
    has_decimal_commas: bool = False
    """Whether the numbers that are parsed already had them."""

    def with_text(self, columns: Iterable[str | None]) -> Self:
        """The table with these columns as they were typed: 007 is no 7 in a label."""
        if self.as_text is None:
            return self
        if all(self.cells[name].dtype == pl.String for name in columns if name):
            return self
        return replace(self, cells=self.as_text(self.rows), as_text=None, has_decimal_commas=False)

    def texts(self, column: str) -> list[str | None]:
        """A column as it was typed, without outer spaces."""
        return typed_texts(self.cells[column])

    def refuse(self, row: int, column: str, problem: str) -> InputError:
        """The error for one cell."""
        return InputError(f"{self.name}, row {self.rows[row]}, column {column!r} {problem}")


def typed_texts(cells: pl.Series) -> list[str | None]:
    """Without outer spaces, or the apostrophe that keeps a formula from running."""
    cells = cells.cast(pl.String).str.strip_chars().replace("", None)
    if not cells.str.starts_with("'").any():
        return cells.to_list()
    return [cell and as_typed(cell) for cell in cells.to_list()]


def table_from_frame(frame: pl.DataFrame, name: str, has_header: bool = True) -> Table:
    """Typed columns as a table."""
    if frame.is_empty():
        raise InputError(f"{name} has no rows.")
    return Table(name, frame, np.arange(1, frame.height + 1), has_header)


def table_from_array(array: np.ndarray, name: str) -> Table:
    """A structured array by its fields, or a matrix by its columns."""
    if array.dtype.names:
        fields = array.dtype.names
        return table_from_frame(from_columns([array[field] for field in fields], fields), name)
    columns = {str(position): column for position, column in enumerate(array.T, start=1)}
    return table_from_frame(pl.DataFrame(columns), name, has_header=False)
