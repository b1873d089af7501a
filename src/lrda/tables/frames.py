"""NumPy's, pandas' and Dask's columns as Polars frames. Polars' own way would need PyArrow."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from lrda.tables.stored import Partitions

_FLAG, _VECTOR = (bool, np.bool_), (list, tuple, np.ndarray)


def from_columns(columns: Sequence[Any], names: Sequence[str]) -> pl.DataFrame:
    """NumPy vectors or pandas series. A column of mixed types becomes text."""
    series = (_from_numpy(c) if isinstance(c, np.ndarray) else _from_series(c) for c in columns)
    return pl.DataFrame(dict(zip(names, series, strict=True)))


def from_pandas(frame: Any, names: Sequence[str]) -> pl.DataFrame:
    """Without the index, which is never a feature."""
    return from_columns([column for _, column in frame.items()], names)


def from_dask(frame: Any, names: Sequence[str]) -> Partitions:
    import dask

    lengths = frame.map_partitions(len).compute().tolist()
    parts = [
        dask.delayed(from_pandas)(part, names)
        for part, length in zip(frame.to_delayed(), lengths, strict=True)
        if length
    ]
    cuts = np.unique(np.cumsum([0, *lengths])).tolist()
    return Partitions(parts, cuts, len(names), from_pandas(frame._meta, names).schema)


def _from_series(column: Any) -> pl.Series:
    dtype = column.dtype
    if hasattr(dtype, "pyarrow_dtype") or getattr(dtype, "storage", None) == "pyarrow":
        from lrda.tables.arrow import series_from_arrow

        return series_from_arrow(column.array.__arrow_array__())
    if hasattr(dtype, "categories"):
        levels = pl.Series([*map(_as_text, dtype.categories), None], dtype=pl.Categorical)
        return levels.gather(column.cat.codes.to_numpy(np.intp))  # A gap's code is -1.
    if hasattr(dtype, "tz"):
        column = column.dt.tz_localize(None)
    elif hasattr(dtype, "freq"):
        column = column.dt.to_timestamp()
    elif hasattr(dtype, "numpy_dtype"):  # numbers or flags that may be NA
        filled = _from_numpy(column.to_numpy(dtype.numpy_dtype, na_value=0))
        return filled.set(pl.Series(column.isna().to_numpy()), None)
    cells = column.to_numpy()
    return _from_numpy(column.to_numpy(object, na_value=None) if cells.dtype == object else cells)


def _from_numpy(column: np.ndarray) -> pl.Series:
    kind = column.dtype.kind
    if column.ndim > 1:
        return _from_numpy(column.ravel()).reshape((len(column), column[0].size))
    if kind not in "biufMm":
        cells = column.astype(np.dtypes.StringDType()) if kind == "S" else column
        return _from_objects(cells.tolist())
    if kind == "f":
        return pl.Series(column.astype("f4" if column.itemsize <= 4 else "f8"), nan_to_null=True)
    if kind in "Mm" and np.datetime_data(column.dtype)[0] not in ("ms", "us", "ns"):
        column = column.astype(f"{kind}8[ms]")
    return pl.Series(column.astype(column.dtype.newbyteorder("="), copy=False))


def _from_objects(cells: list[Any]) -> pl.Series:
    """In the one type that all have, or else as text."""
    if not set(map(type, cells)) <= {str, type(None)}:
        cells = [None if _is_gap(cell) else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}

    def all_are(*kinds: Any) -> bool:
        return all(issubclass(own, kinds) for own in types)

    def each(convert: Any, dtype: Any) -> pl.Series:
        return pl.Series([cell if cell is None else convert(cell) for cell in cells], dtype=dtype)

    if not types:
        return pl.Series(cells, dtype=pl.Null if cells else pl.String)
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        if all_are(str):
            return pl.Series(cells, dtype=pl.String)
        if all_are(*_FLAG):
            return each(bool, pl.Boolean)
        if all_are(Integral):
            return each(int, pl.Int64)
        if all_are(Real):
            return each(float, pl.Float64)
        if all_are(Decimal) and any(cell is not None and cell % 1 for cell in cells):
            return each(float, pl.Float64)
        if all_are(date):
            return each(_local_time, pl.Datetime("us"))
        if all_are(timedelta):
            return pl.Series(cells, dtype=pl.Duration("us"))
        if all_are(*_VECTOR):
            is_single = all(getattr(cell, "dtype", None) == "f4" for cell in cells)
            entry = "f4" if is_single else "f8"
            return each(lambda cell: pl.Series(np.ravel(np.asarray(cell, entry))), None)
    if all_are(bytes, dict, set, time, *_VECTOR) or {own.__name__ for own in types} == {"Interval"}:
        return each(lambda cell: repr(cell).encode(), pl.Binary)  # a type that is no feature
    return each(_as_text, pl.String)


def _is_gap(cell: Any) -> bool:
    """NaN, NaT or pandas' NA."""
    if isinstance(cell, Real | Decimal | date):
        return bool(cell != cell)
    return type(cell).__name__ == "NAType"


def _local_time(cell: date) -> datetime:
    return datetime.combine(cell, cell.time() if isinstance(cell, datetime) else time())


def _as_text(cell: Any) -> str:
    # Polars takes no half of a surrogate pair, as a cut tweet may end in.
    return str(cell).encode(errors="replace").decode()
