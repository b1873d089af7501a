"""A copy of a table with new numbers in some columns, in the container that it came in."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from lrda.tables.arrow import stored_index
from lrda.tables.named import Named
from lrda.tables.stored import StoredRows

Columns = Mapping[int, np.ndarray]
"""By position, with NaN in the gaps. A column of vectors has shape (n_rows, length)."""


def with_numbers(X: Any, columns: Columns) -> Any:
    """`X` is a pandas or Polars frame, an Arrow table or an array. Durations are in seconds."""
    if isinstance(X, Named):
        return Named(with_numbers(X.values, columns), X.names)
    if isinstance(X, StoredRows):
        return with_numbers(X[:], columns)
    if isinstance(X, pl.DataFrame):
        return X.with_columns(_series(X.to_series(at), new) for at, new in columns.items())
    if isinstance(X, pl.LazyFrame):
        return with_numbers(X.collect(), columns).lazy()
    if hasattr(X, "replace_schema_metadata"):
        return _arrow(X, columns)
    if hasattr(X, "isetitem"):
        return _pandas(X, columns)
    return _numpy(X, columns)


def _series(old: pl.Series, new: np.ndarray) -> pl.Series:
    if old.dtype == pl.Duration:
        micro = pl.Series(old.name, new * 1e6, nan_to_null=True).round().cast(pl.Int64)
        return micro.cast(pl.Duration("us")).cast(old.dtype)
    if old.dtype.is_float():
        return pl.Series(old.name, new).cast(old.dtype).zip_with(old.is_not_null(), old)
    series = pl.Series(old.name, new, nan_to_null=True)
    return series.arr.to_list() if old.dtype == pl.List else series


def _arrow(table: Any, columns: Columns) -> Any:
    index = stored_index(table.schema)
    places = [at for at, name in enumerate(table.column_names) if name not in index]
    metadata, of_pandas = table.schema.metadata, table.schema.pandas_metadata
    for at, new in columns.items():
        name = table.column_names[places[at]]
        column = _series(pl.Series(table.column(places[at])), new).rechunk().to_arrow()
        table = table.set_column(places[at], name, column)
        if of_pandas:  # It would turn the column back into whole numbers.
            of_pandas["columns"] = [c for c in of_pandas["columns"] if c.get("field_name") != name]
    if of_pandas:
        table = table.replace_schema_metadata(metadata | {b"pandas": json.dumps(of_pandas)})
    return table


def _pandas(frame: Any, columns: Columns) -> Any:
    import pandas as pd

    dtypes, index, cells = frame.dtypes.tolist(), frame.index, []
    for at, (_, old) in enumerate(frame.items()):
        if (new := columns.get(at)) is None:
            cells.append(old.array)
        elif dtypes[at].kind == "m":
            cells.append(pd.to_timedelta(new, unit="s").array)
        else:
            dtype = dtypes[at] if dtypes[at].kind == "f" else None
            cells.append(pd.Series(new if new.ndim == 1 else list(new), dtype=dtype).array)
    result = pd.DataFrame({at: pd.Series(c, dtype=c.dtype) for at, c in enumerate(cells)})
    result.index, result.columns, result.attrs = index, frame.columns, frame.attrs
    return result


def _numpy(X: Any, columns: Columns) -> np.ndarray:
    X = np.asanyarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if names := X.dtype.names:
        kinds = [
            (name, float, X.dtype[name].shape) if at in columns else (name, X.dtype[name])
            for at, name in enumerate(names)
        ]
        result = np.empty(len(X), kinds)
        for at, name in enumerate(names):
            result[name] = columns.get(at, X[name])
        return result
    result = X.astype(
        X.dtype if X.dtype.kind == "f" else float if X.dtype.kind in "biu" else object
    )
    for at, new in columns.items():
        result[:, at] = new
    return result
