"""The cells of a table as numbers. A cell that is not clearly one is refused, never guessed."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lrda.files.names import MISSING_MARKS
from lrda.files.table import Table

# Also "1,234.5", "$5", "(3)" and "12 kg": cells that are meant as numbers, readable or not.
_UNIT = r"[^\w\s]|\s°?\p{L}{1,4}(/\p{L}{1,3})?|[kmc]?[gm]|°[cf]"
_MEANT_AS_NUMBER = rf"^(true|false|[-+(]?[$€£¥<>]?\s?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?({_UNIT})?)$"
_DOTTED_DATE = r"^\d{1,4}\.\d{1,2}\.\d{1,4}"
# Not "1,234", which may be a thousand.
_DECIMAL_COMMA = r"^[-+]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d*,\d+e[-+]?\d+)$"


def parse_numbers(table: Table, columns: Sequence[str]) -> dict[str, pl.Series]:
    """Those of `columns` that are meant as numbers, with null for a cell that is none."""
    cells = pl.DataFrame([table.cells[name] for name in columns])
    parsed = cells.with_columns(pl.col(pl.String).cast(pl.Float64, strict=False))
    numbers, untidy = {}, {}
    for name, column in zip(columns, parsed, strict=True):
        if cells[name].dtype == pl.String and column.has_nulls():
            if _is_meant_as_numbers(text := _tidy(cells[name])):
                numbers[name] = untidy[name] = text
        elif _holds_numbers(column.dtype) and column.null_count() < len(column):
            numbers[name] = column
    if any(text.str.contains(_DECIMAL_COMMA).any() for text in untidy.values()):
        # Beside decimal commas, the point in 1.234 may group thousands: make it unreadable.
        texts = {name: _tidy(cells[name]) for name in numbers if cells[name].dtype == pl.String}
        untidy = {
            name: text.str.replace_many([".", ","], ["?", "."]) for name, text in texts.items()
        }
    for name, text in untidy.items():
        numbers[name] = text.str.replace_many(["true", "false"], ["1", "0"]).cast(
            pl.Float64, strict=False
        )
    return numbers


def as_matrix(table: Table, numbers: dict[str, pl.Series]) -> np.ndarray:
    """The columns side by side. A Parquet column of vectors gives one column for each entry."""
    blocks = []
    for name, column in numbers.items():
        block = _as_block(table, name, column)
        if not np.isfinite(block).all():
            raise table.refuse(*_first_bad_cell(table, name, block))
        blocks.append(block)
    # Stacking along the rows of the transpose copies whole columns at a time.
    return np.ascontiguousarray(np.concatenate([block.T for block in blocks]).T)


def _holds_numbers(dtype: pl.DataType) -> bool:
    if isinstance(dtype, pl.List | pl.Array):
        return dtype.inner.is_numeric()
    return dtype.is_numeric() or dtype == pl.Boolean


def _tidy(text: pl.Series) -> pl.Series:
    plain = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    return plain.str.replace("−", "-", literal=True)


def _is_meant_as_numbers(text: pl.Series) -> bool:
    filled = text.filter(~text.is_in(["", *MISSING_MARKS]))
    meant = filled.str.contains(_MEANT_AS_NUMBER) & ~filled.str.contains(_DOTTED_DATE)
    return len(filled) > 0 and 2 * meant.sum() >= len(filled)


def _as_block(table: Table, name: str, column: pl.Series) -> np.ndarray:
    n_rows = len(column)
    if isinstance(column.dtype, pl.List | pl.Array):
        vectors = column.cast(pl.List(column.dtype.inner))
        lengths = vectors.list.len().fill_null(0).to_numpy()
        if (short := np.flatnonzero(lengths < max(lengths.max(), 1))).size:
            problem = f"holds {lengths[short[0]]} numbers, and other rows {lengths.max()}."
            raise table.refuse(short[0], name, problem)
        column = vectors.explode()
    if not column.dtype.is_float():
        column = column.cast(pl.Float64)
    return column.to_numpy().reshape(n_rows, -1)


def _first_bad_cell(table: Table, name: str, block: np.ndarray) -> tuple[int, str, str]:
    bad = np.flatnonzero(~np.isfinite(block).all(axis=1))
    cell = table.cells[name][int(bad[0])]
    text = "" if cell is None else "NaN or infinity" if block.shape[1] > 1 else str(cell).strip()
    found = f"holds {text!r}, which is not a finite number" if text else "is empty"
    others = f" (and {len(bad) - 1} more rows)" if len(bad) > 1 else ""
    advice = "Correct it"
    if "," in text or "." in text:
        advice = "Write numbers like 1234.5, with one decimal mark throughout"
    return bad[0], name, f"{found}{others}. {advice}, or pass --ignore for the column."
