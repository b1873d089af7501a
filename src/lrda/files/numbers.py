"""The cells of a table as numbers. A cell that is not clearly one is refused, never guessed."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lrda.files.names import MISSING_MARKS
from lrda.files.table import Table

Numbers = dict[str, np.ndarray]
"""For each column an array of shape (n_rows,), or (length, n_rows) if its cells are vectors."""

# Also "1,234", "$5", "(3)" and "12 kg": cells that are meant as numbers, readable or not.
_UNIT = r"[^\w\s]|\s°?\p{L}{1,4}(/\p{L}{1,3})?|[kmc]?[gm]|°[cf]"
_MEANT_AS_NUMBER = rf"^(true|false|[-+(]?[$€£¥<>]?\s?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?({_UNIT})?)$"
_DOTTED_DATE = r"^\d{1,4}\.\d{1,2}\.(\d{4}|\d{1,2})\b"
# Not "1,234", which may be a thousand.
_DECIMAL_COMMA = r"^[-+]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d*,\d+e[-+]?\d+)$"
# Thousands marks, each with the numbers in which it cannot be a decimal mark.
_GROUPED = {
    "[ ']": r"^[-+]?\d{1,3}([ ']\d{3})+([.,]\d+)?$",
    ",": r"^[-+]?\d{1,3}(,\d{3})+\.\d+$",
    r"\.": r"^[-+]?\d{1,3}(\.\d{3})+,\d+$",
}
_CELLS_TO_JUDGE, _FEWEST_ROWS_TO_JUDGE = 40_000, 20


def parse_numbers(table: Table, columns: Sequence[str]) -> Numbers:
    """Those of `columns` that are meant as numbers, with NaN for a cell that is none."""
    cells = table.cells.to_dict()
    numbers = _from_text([cells[name] for name in columns if cells[name].dtype == pl.String])
    for name in columns:
        column = cells[name]
        if _holds_numbers(column.dtype) and column.null_count() < len(column):
            numbers[name] = _from_typed(table, column)
    return {name: numbers[name] for name in columns if name in numbers}


def as_matrix(table: Table, numbers: Numbers) -> np.ndarray:
    """The columns side by side, or an error that names the first cell which is not finite."""
    for name, column in numbers.items():
        if not np.isfinite(column).all():
            raise table.refuse(*_first_bad_cell(table, name, column))
    return np.ascontiguousarray(np.vstack(list(numbers.values())).T)


def _from_text(columns: list[pl.Series]) -> Numbers:
    """Works on the columns end to end: a call into Polars for each would cost far more."""
    if not columns:
        return {}
    values = _as_floats(pl.concat(columns)).reshape(len(columns), -1)
    numbers = {column.name: row for column, row in zip(columns, values, strict=True)}
    doubtful = [column for column in columns if np.isnan(numbers[column.name]).any()]
    if not doubtful:
        return numbers
    meant, has_decimal_comma = _judge(doubtful)
    for column, is_meant in zip(doubtful, meant, strict=True):
        # The sample may have missed the numbers.
        if not (is_meant or np.isfinite(numbers[column.name]).mean() >= 0.5):
            del numbers[column.name]
    again = [
        column for column in (columns if has_decimal_comma else doubtful) if column.name in numbers
    ]
    if again:
        values = _parse_untidy(pl.concat(again), has_decimal_comma).reshape(len(again), -1)
        numbers.update({column.name: row for column, row in zip(again, values, strict=True)})
    return numbers


def _judge(columns: list[pl.Series]) -> tuple[np.ndarray, bool]:
    """From a sample: which columns are meant as numbers, and whether with decimal commas."""
    n_rows = len(columns[0])
    step = max(1, n_rows // max(_CELLS_TO_JUDGE // len(columns), _FEWEST_ROWS_TO_JUDGE))
    sample = np.add.outer(np.arange(len(columns)) * n_rows, np.arange(0, n_rows, step))
    text = _tidy(pl.concat(columns).gather(sample.ravel()).fill_null(""))

    def where(found: pl.Series) -> np.ndarray:
        return found.to_numpy().reshape(len(columns), -1)

    filled = ~where(text.is_in(["", *MISSING_MARKS]))
    numeric = where(text.str.contains(_MEANT_AS_NUMBER) & ~text.str.contains(_DOTTED_DATE))
    meant = numeric.any(axis=1) & (2 * numeric.sum(axis=1) >= filled.sum(axis=1))
    return meant, bool(where(text.str.contains(_DECIMAL_COMMA))[meant].any())


def _parse_untidy(text: pl.Series, has_decimal_comma: bool) -> np.ndarray:
    def parse(cells: pl.Series) -> np.ndarray:
        if has_decimal_comma:
            # Beside decimal commas, the point in 1.234 may group thousands: make it unreadable.
            cells = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        return _as_floats(cells)

    values = parse(text)
    if (left := np.flatnonzero(np.isnan(values))).size:
        values[left] = parse(_tidy(text.gather(left)).replace({"true": "1", "false": "0"}))
    return values


def _as_floats(text: pl.Series) -> np.ndarray:
    return text.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _tidy(text: pl.Series) -> pl.Series:
    text = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace("−", "-")
    for mark, number in _GROUPED.items():
        if (grouped := text.str.contains(number)).any():
            text = text.str.replace_all(mark, "").zip_with(grouped, text)
    return text


def _holds_numbers(dtype: pl.DataType) -> bool:
    if isinstance(dtype, pl.List | pl.Array):
        return dtype.inner.is_numeric()
    return dtype.is_numeric() or dtype == pl.Boolean


def _from_typed(table: Table, column: pl.Series) -> np.ndarray:
    if not isinstance(column.dtype, pl.List | pl.Array):
        return (column if column.dtype.is_float() else column.cast(pl.Float64)).to_numpy()
    vectors = column.cast(pl.List(column.dtype.inner))
    lengths = vectors.list.len().fill_null(0).to_numpy()
    if (short := np.flatnonzero(lengths < max(lengths.max(), 1))).size:
        problem = f"holds {lengths[short[0]]} numbers, and other rows {lengths.max()}."
        raise table.refuse(short[0], column.name, problem)
    return _from_typed(table, vectors.explode()).reshape(len(column), -1).T


def _first_bad_cell(table: Table, name: str, column: np.ndarray) -> tuple[int, str, str]:
    bad = np.flatnonzero(~np.isfinite(np.atleast_2d(column)).all(axis=0))
    cell = table.cells[name][int(bad[0])]
    text = "" if cell is None else "NaN or infinity" if column.ndim > 1 else str(cell).strip()
    found = f"holds {text!r}, which is not a finite number" if text else "is empty"
    others = f" (and {len(bad) - 1} more rows)" if len(bad) > 1 else ""
    advice = "Correct it"
    if "," in text or "." in text:
        advice = "Write numbers like 1234.5, with one decimal mark throughout"
    return bad[0], name, f"{found}{others}. {advice}, or pass --ignore for the column."
