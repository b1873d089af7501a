"""Writing a table of results block by block. The file appears whole or not at all."""

import csv
import io
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from lrda.atomic import replacing
from lrda.errors import InputError
from lrda.files.places import Place, is_stream
from lrda.files.spreadsheet import as_text

Block = Mapping[str, np.ndarray]
"""Columns of equal length, by name. None and NaN are empty cells."""

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}
_ROWS_AT_ONCE = 65_536
_AS_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}


def check_table_name(path: Place) -> None:
    """Refuse a name that promises a format which `writing_table` does not write."""
    if Path(path).suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"The name of the output {path} must end in .csv, .tsv or .parquet.")


def separator_for(path: Place) -> str | None:
    """None for Parquet."""
    return _SEPARATORS.get(Path(path).suffix.lower())


@contextmanager
def writing_table(path: Place) -> Iterator[Callable[[Block], None]]:
    """Yield a function that appends a block of rows to a CSV, TSV or Parquet file, or to "-".

    >>> with writing_table("predictions.csv") as write:  # doctest: +SKIP
    ...     write({"id": ids, "label": labels, "confidence": confidence})
    """
    check_table_name(path)
    separator = separator_for(path)
    with ExitStack() as stack:
        if is_stream(path):
            write = _delimited(stack.enter_context(_standard_output()), ",")
        elif separator:
            temporary = stack.enter_context(replacing(path))
            write = _delimited(stack.enter_context(temporary.open("w", **_AS_TEXT)), separator)
        else:
            write = stack.enter_context(_parquet(stack.enter_context(replacing(path))))

        def write_in_pieces(block: Block) -> None:
            for start in range(0, max(*map(len, block.values()), 1), _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                write({name: column[rows] for name, column in block.items()})

        yield write_in_pieces


def write_table(path: Place, table: Block) -> None:
    """`writing_table` for a table that is whole already."""
    with writing_table(path) as write:
        write(table)


@contextmanager
def _standard_output() -> Iterator[TextIO]:
    """The same bytes as in a file, whatever the terminal's encoding."""
    file = io.TextIOWrapper(sys.stdout.buffer, **_AS_TEXT)
    try:
        yield file
    finally:
        file.detach()


def _delimited(file: TextIO, separator: str) -> Callable[[Block], None]:
    writer, has_header = csv.writer(file, delimiter=separator, lineterminator="\n"), False

    def write(block: Block) -> None:
        nonlocal has_header
        if not has_header:
            writer.writerow(block)
            has_header = True
        writer.writerows(csv_lines(block))

    return write


def csv_lines(block: Block) -> Iterator[tuple[Any, ...]]:
    """The cells of each row. Only confidences are rounded: a value may be in any unit."""
    return zip(
        *(_cells(column, name == "confidence") for name, column in block.items()), strict=True
    )


def _cells(column: np.ndarray, is_rounded: bool) -> list[Any]:
    if column.dtype.kind == "f":
        form = ".4f" if is_rounded else ".15g"
        return [format(value, form) if value == value else "" for value in column.tolist()]
    if column.dtype.kind in "iu":
        return column.tolist()
    cells = column.tolist()
    texts = {cell: cell and as_text(cell) for cell in set(cells)}
    return list(map(texts.__getitem__, cells))


@contextmanager
def _parquet(path: Path) -> Iterator[Callable[[Block], None]]:
    import polars as pl

    from lrda.files.parquet_writer import writing_parquet

    def series(name: str, column: np.ndarray) -> pl.Series:
        if column.dtype.kind in "iuf":
            return pl.Series(name, column, nan_to_null=True)
        return pl.Series(name, column.tolist(), pl.String)

    with writing_parquet(path) as write:
        yield lambda block: write(pl.DataFrame([series(*item) for item in block.items()]))
