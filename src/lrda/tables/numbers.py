"""The cells of a table as numbers. A cell that is not clearly one is refused, never guessed."""

from collections.abc import Callable, Collection

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.tables.names import MISSING_MARKS

Refuse = Callable[[int, str, str], InputError]
"""Makes the error for a row, a column and what is wrong there."""
Numbers = dict[str, np.ndarray]
"""For each column an array of shape (n_rows,), or (length, n_rows) if its cells are vectors."""

# Also how Stata, SAS and spreadsheets show that a number is missing.
_GAP_MARKS = ("", *MISSING_MARKS, ".", "--", "n.a.", "missing", "unknown", "#div/0!", "#value!")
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
_MOST_SLIPS, _MOST_LEVELS = 5, 30


def from_text(columns: list[pl.Series], refuse: Refuse, *, are_numbers: bool) -> Numbers:
    """Those of `columns` that hold numbers, or all if `are_numbers`. A gap is NaN.

    Works on the columns end to end: a call into Polars for each would cost far more.
    """
    if not columns:
        return {}
    values = _as_floats(pl.concat(columns)).reshape(len(columns), -1)
    numbers = {column.name: row for column, row in zip(columns, values, strict=True)}
    if not (doubtful := _with_unread_cells(columns, numbers)):
        return numbers
    meant, has_decimal_comma = _judge(doubtful)
    for column, is_meant in zip(doubtful, meant, strict=True):
        # The sample may have missed the numbers.
        if not (are_numbers or is_meant or np.isfinite(numbers[column.name]).mean() >= 0.5):
            del numbers[column.name]
    again = [
        column for column in (columns if has_decimal_comma else doubtful) if column.name in numbers
    ]
    if again:
        values = _parse_untidy(pl.concat(again), has_decimal_comma).reshape(len(again), -1)
        numbers.update({column.name: row for column, row in zip(again, values, strict=True)})
    for column in _with_unread_cells(again, numbers):
        unread = np.flatnonzero(~np.isfinite(numbers[column.name]))
        texts = _tidy(column.gather(unread).fill_null(""))
        is_bad = ~texts.is_in(_GAP_MARKS)
        if is_bad.any() and (are_numbers or not _are_names(column, texts.filter(is_bad))):
            raise _refusal(column, unread[is_bad.to_numpy()], refuse)
        if is_bad.any():
            del numbers[column.name]
    return numbers


def plain_columns(
    first_rows: pl.DataFrame, skipped: Collection[int], may_have_commas: bool
) -> tuple[np.ndarray, bool]:
    """Which text columns hold only numbers that need no tidying, and whether in decimal commas."""
    text = pl.concat(first_rows.get_columns())

    def where(found: pl.Series) -> np.ndarray:
        return found.fill_null(False).to_numpy().reshape(first_rows.width, -1)

    as_points = text.str.replace(",", ".", literal=True) if may_have_commas else text
    is_number = where(as_points.str.strip_chars_start(" ").cast(float, strict=False).is_finite())
    plain = is_number.any(axis=1) & (is_number | where(text.is_null())).all(axis=1)
    plain[list(skipped)] = False
    return plain, may_have_commas and bool(where(text.str.contains(_DECIMAL_COMMA))[plain].any())


def has_comma_numbers(column: pl.Series) -> bool:
    """Whether some cell may be a number with a decimal comma."""
    return bool(column.str.contains(r"^\W*[\d\s.']*[,，]\d").any())


def holds_numbers(dtype: pl.DataType) -> bool:
    """Whether the cells are numbers or vectors of them."""
    if isinstance(dtype, pl.List | pl.Array):
        return holds_numbers(dtype.inner)  # type: ignore[arg-type]
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration)


def from_floats(columns: list[pl.Series]) -> Numbers:
    """`from_typed` for many plain columns at once. It leaves out those that need more care."""
    numbers: Numbers = {}
    types = [type(column.dtype) for column in columns]
    for wanted in {pl.Float32, pl.Float64}.intersection(types):
        alike = [column for column, own in zip(columns, types, strict=True) if own is wanted]
        values = pl.concat(alike).to_numpy().reshape(len(alike), -1)
        if not np.isinf(values).any():
            numbers.update({column.name: row for column, row in zip(alike, values, strict=True)})
    return numbers


def from_typed(column: pl.Series, refuse: Refuse) -> np.ndarray:
    """A column that `holds_numbers`. A gap is NaN."""
    values = _typed_values(column, refuse)
    if np.isinf(values).any():
        raise _refusal(column, np.flatnonzero(np.isinf(np.atleast_2d(values)).any(axis=0)), refuse)
    return values


def _with_unread_cells(columns: list[pl.Series], numbers: Numbers) -> list[pl.Series]:
    return [
        column
        for column in columns
        if np.count_nonzero(np.isfinite(numbers[column.name])) + column.null_count() < len(column)
    ]


def _are_names(column: pl.Series, odd: pl.Series) -> bool:
    """Whether the `odd` cells are no slips: the levels 0, 1, 2 and 3+, or codes such as A/5 21."""
    if len(odd) < _MOST_SLIPS:
        return False
    words = odd.filter(~odd.str.contains(_MEANT_AS_NUMBER))
    return column.n_unique() <= _MOST_LEVELS or words.n_unique() > _MOST_SLIPS


def _judge(columns: list[pl.Series]) -> tuple[np.ndarray, bool]:
    """From a sample: which columns are meant as numbers, and whether with decimal commas."""
    n_rows = len(columns[0])
    step = max(1, n_rows // max(_CELLS_TO_JUDGE // len(columns), _FEWEST_ROWS_TO_JUDGE))
    sample = np.add.outer(np.arange(len(columns)) * n_rows, np.arange(0, n_rows, step))
    text = _tidy(pl.concat(columns).gather(sample.ravel()).fill_null(""))

    def where(found: pl.Series) -> np.ndarray:
        return found.to_numpy().reshape(len(columns), -1)

    filled = ~where(text.is_in(_GAP_MARKS))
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


def _typed_values(column: pl.Series, refuse: Refuse) -> np.ndarray:
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds().to_numpy() / 1e6
    if not isinstance(column.dtype, pl.List | pl.Array):
        return (column if column.dtype.is_float() else column.cast(pl.Float64)).to_numpy()
    vectors = column.cast(pl.List(column.dtype.inner))
    lengths = vectors.list.len().fill_null(0).to_numpy()
    if (short := np.flatnonzero(lengths < max(lengths.max(), 1))).size:
        problem = f"holds {lengths[short[0]]} numbers, and other rows {lengths.max()}."
        raise refuse(int(short[0]), column.name, problem)
    return _typed_values(vectors.explode(), refuse).T.reshape(len(column), -1).T


def _refusal(column: pl.Series, bad: np.ndarray, refuse: Refuse) -> InputError:
    text = "infinity" if column.dtype.is_nested() else str(column[int(bad[0])]).strip()
    others = f" (and {len(bad) - 1} more rows)" if len(bad) > 1 else ""
    advice = "Correct it"
    if "," in text or "." in text:
        advice = "Write numbers like 1234.5, with one decimal mark throughout"
    return refuse(
        bad[0],
        column.name,
        f"holds {text!r}, which is not a finite number{others}. {advice}, or leave the column "
        "out (--ignore).",
    )
