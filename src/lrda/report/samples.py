"""The few rows that the report reads, out of tables of any kind and size."""

from typing import Any

import numpy as np
from scipy import sparse

from lrda.estimators.columns import on_host
from lrda.estimators.encoding import encoded
from lrda.numerics.shallow.steps import sample_rows
from lrda.report.content import ReportContent
from lrda.tables.named import Named, as_named
from lrda.tables.stored import loaded


def sample_of(rows: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of these ascending row numbers, and the same each time."""
    return rows[sample_rows(len(rows), size, seed=0)]


def take_rows(X: Any, ascending: np.ndarray) -> Named:
    """These rows of any table, in memory."""
    table = as_named(X)
    values = sparse.csr_array(table.values) if sparse.issparse(table.values) else table.values
    return Named(loaded(values, ascending), table.names)


def as_matrix(rows: Named, content: ReportContent) -> Any:
    """The rows as the model encodes them."""
    matrix = encoded(rows, content.model._encoding, "X")
    return on_host(matrix).astype(np.float64)
