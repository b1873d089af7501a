"""Checking one table of rows against the columns that a model knows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from lrda.errors import InputError


def column_names(X: Any) -> np.ndarray | None:
    """A data frame's column names, if all are text."""
    names = list(getattr(X, "columns", ()))
    if names and all(isinstance(name, str) for name in names):
        return np.array(names, dtype=object)
    return None


def in_column_order(X: Any, expected: np.ndarray | None, name: str) -> Any:
    """`X` with its columns in the order of `expected`, where both have names."""
    names = column_names(X)
    if names is None or expected is None or names.tolist() == expected.tolist():
        return X
    lacking, extra = set(expected) - set(names), set(names) - set(expected)
    if lacking or extra or len(set(names)) < len(names):
        raise InputError(
            f"The feature names of {name} do not match the source's. "
            f"Missing: {sorted(lacking)[:5]}; unexpected: {sorted(extra)[:5]}."
        )
    return X[expected.tolist()]


def as_numbers(X: Any, name: str) -> Any:
    """`X` as a finite float32 or float64 array or CSR matrix, copied only if it must be."""
    is_half = str(getattr(X, "dtype", "")) == "float16"
    try:
        rows = check_array(
            X,
            accept_sparse="csr",
            dtype=np.float32 if is_half else [np.float64, np.float32],
            ensure_all_finite=False,
            input_name=name,
        )
    except ValueError as error:
        raise InputError(f"{name} cannot be used: {error}") from None
    require_finite(rows, name)
    return rows


def require_finite(rows: Any, name: str, first_row: int = 0) -> None:
    """Name the first cell that is NaN or infinite."""
    values = rows.data if sparse.issparse(rows) else rows
    if np.isfinite(values).all():
        return
    if sparse.issparse(rows):
        at = np.flatnonzero(~np.isfinite(values))[0]
        row, column = np.searchsorted(rows.indptr, at, side="right") - 1, rows.indices[at]
    else:
        row, column = np.argwhere(~np.isfinite(values))[0]
    found = "NaN" if np.isnan(rows[row, column]) else "infinity"
    raise InputError(
        f"{name} contains {found} in row {first_row + row}, column {column} (counting from 0). "
        "Fill in or drop such values."
    )
