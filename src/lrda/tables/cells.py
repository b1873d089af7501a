"""What each column holds, and its cells as values of that kind."""

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.tables import dates, numbers
from lrda.tables.named import Kind
from lrda.tables.names import MISSING_MARKS
from lrda.tables.numbers import Refuse

Values = dict[str, Any]
"""By column: `Numbers` with NaN in the gaps, or a Polars series with nulls.

That is of dates, of categories, or of strings for free text.
"""

# "None" and "-" are answers, as in "smell: none".
_GAP_MARKS = ["", *(mark for mark in MISSING_MARKS if mark not in ("none", "-"))]
_MAY_BE_UNTIDY = rf"(?i)^({'|'.join(map(re.escape, _GAP_MARKS))})$|^\s|\s$|[[:^ascii:]]"
_CELLS_IN_CACHE = 2**16


def guess_values(cells: pl.DataFrame, columns: Sequence[str], refuse: Refuse) -> Values:
    """Each column as the kind that its cells suggest. Bytes, structs and the like are dropped."""
    series = cells.to_dict()
    texts = [series[name] for name in columns if _is_filled_text(series[name])]
    values: Values = _words(texts)
    texts = [column for column in texts if column.name not in values]
    values |= numbers.from_text(texts, refuse, are_numbers=False)
    values |= numbers.from_floats([series[name] for name in columns])
    for name in columns:
        if name in values or (kind := kind_of_type(series[name].dtype)) is None:
            continue
        values[name] = _as_kind(series[name], kind, refuse)
        if kind != "number" and series[name].dtype == pl.String:
            with suppress(InputError):
                try:
                    if dates.starts_with_date(values[name]):
                        values[name] = dates.from_text(values[name].cast(pl.String), refuse)
                except dates.UnclearDatesError as error:
                    warnings.warn(f"{error} It is read as text.", stacklevel=2)
    return {name: values[name] for name in columns if name in values}


def read_values(cells: pl.DataFrame, kinds: Mapping[str, Kind], refuse: Refuse) -> Values:
    """Each column as the given kind, or an error that names the first cell which is not."""
    series = cells.to_dict()
    texts = [
        series[name].cast(pl.String)
        for name, kind in kinds.items()
        if kind == "number" and kind_of_type(series[name].dtype) == "category"
    ]
    parsed = numbers.from_text(texts, refuse, are_numbers=True)
    parsed |= numbers.from_floats([series[name] for name in kinds if kinds[name] == "number"])
    return {
        name: parsed[name] if name in parsed else _as_kind(series[name], kind, refuse)
        for name, kind in kinds.items()
    }


@cache
def kind_of_type(dtype: pl.DataType) -> Kind | None:
    """The kind of a column whose type can be trusted."""
    if numbers.holds_numbers(dtype):
        return "number"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "category" if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null) else None


def kinds_of(values: Values) -> dict[str, Kind]:
    return {
        name: "number" if isinstance(column, np.ndarray) else kind_of_type(column.dtype) or "number"
        for name, column in values.items()
    }


def as_block(values: Values) -> Any:
    """A matrix if all columns are numbers, and otherwise a frame."""
    if all(isinstance(column, np.ndarray) for column in values.values()):
        return side_by_side(list(values.values()))
    return as_frame(values)


def side_by_side(columns: Sequence[np.ndarray], dtype: Any = None) -> np.ndarray:
    """`np.vstack(columns).T` in C order, turned in tiles that fit the cache."""
    flat = [row for column in columns for row in (column if column.ndim > 1 else [column])]
    dtype = dtype or np.result_type(*{column.dtype for column in columns})
    matrix, width = np.empty((len(flat[0]), len(flat)), dtype), min(len(flat), 32)
    for top in range(0, len(matrix), height := _CELLS_IN_CACHE // width):
        for left in range(0, len(flat), width):
            tile = np.array([column[top : top + height] for column in flat[left : left + width]])
            matrix[top : top + height, left : left + width] = tile.T
    return matrix


def as_frame(values: Values) -> pl.DataFrame:
    """Its types state the kinds, so that they are never guessed again."""
    return pl.DataFrame([_as_series(name, column) for name, column in values.items()])


def _as_series(name: str, column: Any) -> pl.Series:
    if isinstance(column, np.ndarray):
        return pl.Series(name, column.T, nan_to_null=True)
    return (column.cast(pl.Categorical) if column.dtype == pl.String else column).alias(name)


def _words(texts: list[pl.Series]) -> Values:
    """The columns without a digit, which need not be tried as numbers or dates."""
    coded = (column.cast(pl.Categorical) for column in texts if (column[0] or "")[:1].isalpha())
    return {
        column.name: _tidy(column)
        for column in coded
        if not column.unique().cast(pl.String).str.contains(r"(?i)\p{N}|true|false").any()
    }


def _is_filled_text(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.null_count() < len(column)


def _as_kind(column: pl.Series, kind: Kind, refuse: Refuse) -> Any:
    held = kind_of_type(column.dtype)
    if held == kind == "number":
        return numbers.from_typed(column, refuse)
    if held == kind == "date":
        return dates.from_typed(column)
    if held is None or kind == "number" or column.dtype.is_nested():
        raise refuse(0, column.name, f"is of type {column.dtype}, but the source's is a {kind}.")
    if kind == "category":
        is_coded = column.dtype == pl.Categorical
        return _tidy(column if is_coded else column.cast(pl.String).cast(pl.Categorical))
    texts = _tidy(column.cast(pl.String))
    return dates.from_text(texts, refuse) if kind == "date" else texts


def _tidy(texts: pl.Series) -> pl.Series:
    """Without outer spaces, in one Unicode form, and null in the gaps. Each value is done once."""
    typed = texts.unique().cast(pl.String).drop_nulls()
    if not typed.str.contains(_MAY_BE_UNTIDY).any():
        return texts
    tidy = typed.str.strip_chars().str.normalize("NFC")
    is_gap = tidy.str.to_lowercase().is_in(_GAP_MARKS)
    if not (changed := is_gap | (tidy != typed)).any():
        return texts
    old, new = typed.filter(changed), tidy.set(is_gap, None).filter(changed)
    return texts.cast(pl.String).replace(old, new).cast(texts.dtype)
