"""Checking a matrix of features."""

from typing import Any

import numpy as np
from array_api_compat import is_torch_array
from scipy import sparse

from lrda.errors import InputError
from lrda.numerics.arrays import to_host
from lrda.tables.stored import is_dask


def on_host(X: Any) -> Any:
    """`X` in main memory. NumPy has no bfloat16, so a tensor of it becomes float32."""
    return to_host(X.float() if is_torch_array(X) and X.itemsize <= 2 else X)


def as_numbers(X: Any, name: str) -> Any:
    """`X` as a float32 or float64 array or CSR matrix, copied only if it must be. NaN is a gap."""
    from sklearn.utils.validation import check_array

    X = X.compute() if is_dask(X) else on_host(X)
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
    require_finite(rows, name, allow_gaps=True)
    return rows


def require_finite(rows: Any, name: str, first_row: int = 0, *, allow_gaps: bool = False) -> None:
    """Name the first cell that is infinite or NaN. A sparse matrix can never have gaps."""
    is_sparse = sparse.issparse(rows)
    values = rows.data if is_sparse else rows
    bad = np.isinf(values) if allow_gaps and not is_sparse else ~np.isfinite(values)
    if not bad.any():
        return
    if is_sparse:
        at = np.flatnonzero(bad)[0]
        row, column = np.searchsorted(rows.indptr, at, side="right") - 1, rows.indices[at]
    else:
        row, column = np.argwhere(bad)[0]
    found = "NaN" if np.isnan(rows[row, column]) else "infinity"
    raise InputError(
        f"{name} contains {found} in row {first_row + row}, column {column} (counting from 0). "
        "Fill in or drop such values."
    )
