"""Any table that a method is given, in one of two forms: a matrix, or typed columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from lrda.errors import InputError
from lrda.tables.names import listed, made_unique, matcher, placeholders
from lrda.tables.stored import Partitions, StoredRows, is_dask, schema_of, selected

Kind = Literal["number", "category", "date", "text"]
_ALWAYS_ENOUGH_COLUMNS = 100


@dataclass(frozen=True)
class Named:
    """A table and the names of its columns. Every method takes one in place of a data frame."""

    values: Any
    """A matrix of any kind, a Polars frame, or blocks of either."""
    names: Sequence[str] | None
    ndim = 2

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(getattr(self.values, "shape", ()))

    @property
    def is_matrix(self) -> bool:
        return schema_of(self.values) is None

    def positions(self, names: Sequence[str], *, by_name: bool = True) -> dict[str, int]:
        """Where those of `names` are that the table has. Without names, the order decides."""
        if self.names is None or not by_name:
            return {name: at for at, name in enumerate(names)}
        return find_columns(names, self.names)

    @property
    def is_bare(self) -> bool:
        """Whether it is a matrix without names, which needs no encoding."""
        return self.is_matrix and self.names is None

    def __getitem__(self, rows: np.ndarray) -> Named:
        """The rows with these ascending numbers."""
        return Named(selected(self.values, rows), self.names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The position among `names` of each wanted column that is there, however it is spelled."""
    position = {name: at for at, name in enumerate(names)}
    if position.keys() >= set(wanted):
        return {name: position[name] for name in wanted}
    # A column that one wanted name spells exactly cannot also stand in for another.
    match = matcher(position.keys() - set(wanted))
    found = {name: name if name in position else match(name) for name in wanted}
    return {name: position[column] for name, column in found.items() if column is not None}


def require_enough_shared(
    lacking: Sequence[str], n_columns: int, name: str, own: Sequence[str] = ()
) -> None:
    """Refuse a table that has half of the source's columns or fewer, unless those are many."""
    n_shared = n_columns - len(lacking)
    if n_shared <= n_columns / 2 and n_shared < _ALWAYS_ENOUGH_COLUMNS:
        held = f" Its columns: {listed(own)}." if own else ""
        raise InputError(
            f"{name} lacks the source's column {listed(lacking)}, and so shares only {n_shared} of "
            f"{n_columns}.{held} Check the names, or leave these columns out (--ignore)."
        )


def as_named(X: Any) -> Named:
    """Numeric arrays are not copied. What is no table stays as it is, for later checks."""
    if isinstance(X, Named):
        return X
    if isinstance(X, StoredRows | Partitions):
        return Named(X, _given(list(X.schema or ())))
    if hasattr(X, "collect_schema"):
        return _from_polars(X.lazy().collect())
    if hasattr(X, "column_names") and hasattr(X, "schema"):
        from lrda.tables.arrow import from_arrow, stored_index

        index = stored_index(X.schema)
        X = X.rename_columns(made_unique(X.column_names))
        return _from_polars(from_arrow(X).drop(index))
    if is_dask(X) and hasattr(X, "to_frame") and X.dtype.kind in "OU":
        return _from_pandas(X.to_frame(placeholders(1)[0]))
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        return _from_pandas(X)
    if hasattr(X, "dims") and hasattr(X, "coords"):
        X = X.data  # xarray
    return _from_array(X)


def _given(names: list[Any]) -> list[str] | None:
    """Only text counts as names: pandas numbers the columns of an array."""
    if all(isinstance(name, str) for name in names) and names != placeholders(len(names)):
        return made_unique(names)
    return None


def _from_polars(frame: Any) -> Named:
    is_plain = all(dtype.is_float() or dtype.is_integer() for dtype in frame.dtypes)
    return Named(frame.to_numpy() if is_plain else frame, _given(frame.columns))


def _from_pandas(frame: Any) -> Named:
    """Also Dask's frames."""
    names, dtypes = _given(list(frame.columns)), set(frame.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        return Named(
            frame.to_dask_array(lengths=True) if is_dask(frame) else frame.to_numpy(), names
        )
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return Named(sparse.csr_array(frame.sparse.to_coo()), names)
    from lrda.tables import frames

    convert = frames.from_dask if is_dask(frame) else frames.from_pandas
    return Named(convert(frame, names or placeholders(len(frame.columns))), names)


def _is_strings(X: Any) -> bool:
    """Whether it is a list, series or vector of text or of nothing, and so is one column."""
    is_vector = len(getattr(X, "shape", ())) == 1 and not is_dask(X) and not sparse.issparse(X)
    if not (is_vector or isinstance(X, list | tuple)) or not len(X):
        return False
    return any(isinstance(cell, str) for cell in X) or all(cell is None for cell in X)


def _from_array(X: Any) -> Named:
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        X = np.array(X, dtype=object)
    elif hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    if _is_strings(X):
        from lrda.tables import frames

        return Named(frames.from_columns([np.fromiter(X, object)], placeholders(1)), None)
    if not isinstance(X, np.ndarray):
        return Named(X, None)
    if X.dtype.names and X.ndim == 1:
        from lrda.tables import frames

        names = list(X.dtype.names)
        return Named(frames.from_columns([X[name] for name in names], names), names)
    if X.ndim == 2 and X.dtype.kind in "OUT" and any(isinstance(cell, str) for cell in X.flat):
        from lrda.tables import frames

        return Named(frames.from_columns(list(X.T), placeholders(X.shape[1])), None)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    return Named(X, None)
