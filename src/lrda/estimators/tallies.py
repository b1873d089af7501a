"""How often each value occurs in a column, counted block by block."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from lrda.estimators.encoding import block_values
from lrda.tables.named import Kind, Named
from lrda.tables.stored import each_block, loaded, schema_of

Tally = pl.DataFrame
"""The columns `value` and `count`. Gaps are not counted, and dates count by the hour."""

MOST_COUNTED = 100_000
"""Counting stops once a column has more different values than this."""
_FEW_ROWS, _FIRST_ROWS = 16, 1000


def tally_columns(
    table: Named, name: str, found: Mapping[str, int], kinds: Mapping[str, Kind]
) -> dict[str, Tally]:
    """Of the categories and dates, and of those numbers that may be empty or ids."""
    kinds = {column: kind for column, kind in kinds.items() if column in found}
    numbers = {column: kind for column, kind in kinds.items() if kind == "number"}
    settled = numbers.keys() - _doubtful(table, name, found, numbers)
    counted = {column: kind for column, kind in kinds.items() if column not in settled}
    tallies: dict[str, Tally] = {}
    for more in each_block(table.values, partial(_tally, found, counted, name)) if counted else ():
        for column, tally in more.items():
            if column not in tallies:
                tallies[column] = tally
            elif len(tallies[column]) <= MOST_COUNTED or kinds[column] == "date":
                tallies[column] = pooled([tallies[column], tally])
    return tallies


def pooled(tallies: Sequence[Tally]) -> Tally:
    if len(tallies) < 2:
        return tallies[0] if tallies else pl.DataFrame(schema=["value", "count"])
    return pl.concat(tallies).group_by("value").sum()


def first_rows(table: Named, n_rows: int = _FIRST_ROWS) -> Any:
    if isinstance(table.values, pl.DataFrame):
        return table.values.head(n_rows)
    return loaded(table.values, np.arange(min(table.shape[0], n_rows)))


def _doubtful(
    table: Named, name: str, found: Mapping[str, int], numbers: Mapping[str, Kind]
) -> set[str]:
    """The columns whose first rows are all gaps, or whole numbers that never repeat."""
    if not numbers or sparse.issparse(table.values) or table.is_bare:
        return set()
    # A few rows settle most columns, at a small part of the cost.
    for n_rows in (_FEW_ROWS, _FIRST_ROWS):
        numbers = dict.fromkeys(
            _like_ids(first_rows(table, n_rows), name, found, numbers), "number"
        )
        if not numbers:
            break
    return set(numbers)


def _like_ids(
    head: Any, name: str, found: Mapping[str, int], numbers: Mapping[str, Kind]
) -> list[str]:
    if schema_of(head) is None:
        columns, cells = list(numbers), head.T[[found[column] for column in numbers]]
    else:
        values = block_values(head, found, numbers, name, 0)
        columns = [column for column in numbers if values[column].ndim == 1]
        cells = np.reshape([values[column] for column in columns], (-1, len(head)))
    whole = np.flatnonzero(((cells == np.floor(cells)) | np.isnan(cells)).all(axis=1))
    ordered = np.sort(cells[whole], axis=1)
    return [columns[at] for at in whole[(ordered[:, 1:] != ordered[:, :-1]).all(axis=1)]]


def _tally(
    found: Mapping[str, int], kinds: Mapping[str, Kind], name: str, block: Any, first_row: int
) -> dict[str, Tally]:
    tallies = {}
    for column, cells in block_values(block, found, kinds, name, first_row).items():
        if kinds[column] == "number":
            cells = pl.Series(cells.astype(np.float64), nan_to_null=True)
        elif kinds[column] == "date":
            cells = cells.dt.truncate("1h")
        tally = cells.drop_nulls().alias("value").value_counts()
        if kinds[column] == "category":
            tally.replace_column(0, tally.to_series().cast(pl.String))
        tallies[column] = tally
    return tallies
