"""A few target rows as a person would look at them: the picture, or the cells as typed."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from lrda.errors import InputError
from lrda.files import Dataset
from lrda.files.places import Place
from lrda.files.reading import is_parquet, is_table_file
from lrda.labelling import RowView
from lrda.tables.names import spelling_key
from lrda.tables.stored import schema_of
from lrda.workflow.domain_column import split_domains
from lrda.workflow.output_rows import OutputRows
from lrda.workflow.own_tables import Origin
from lrda.workflow.reading import Reading, open_input

if TYPE_CHECKING:
    import polars as pl


def view_rows(targets: Sequence[Dataset], chosen: np.ndarray, reading: Reading) -> list[RowView]:
    """`chosen` counts the rows of one target after another."""
    views: dict[int, RowView] = {}
    first = 0
    for target in targets:
        own = np.sort(chosen[(first <= chosen) & (chosen < first + len(target))])
        if len(own):
            views.update(zip(own.tolist(), _views(target, own - first, reading), strict=True))
        first += len(target)
    return [views[row] for row in chosen.tolist()]


def open_targets(
    places: Sequence[Place], reading: Reading, rows: OutputRows, chosen: np.ndarray
) -> list[Dataset]:
    """The data that predictions are for. The wrong data would put labels on the wrong rows."""
    with warnings.catch_warnings(action="ignore"):  # They are about features, and none is used.
        targets = [open_input(place, reading, "target", in_blocks=True) for place in places]
    if reading.domain is not None:
        if len(targets) != 1 or reading.target_domain in (None, [], ()):
            raise InputError("With --domain, give one table, and --target-domain.")
        values = list(map(str, np.array(reading.target_domain, object, ndmin=1)))
        targets = split_domains(targets[0], reading.domain, values)[1]
    names, ids = ", ".join(target.name for target in targets), OutputRows.of(targets).ids
    if len(ids) != len(rows.ids):
        raise InputError(f"{names} has {len(ids)} rows, but there are {len(rows.ids)} predictions.")
    for row in chosen.tolist():
        if spelling_key(str(ids[row])) != spelling_key(str(rows.ids[row])):
            raise InputError(
                f"Prediction {row + 1} is for the id {str(rows.ids[row])!r}, but that row of "
                f"{names} has {str(ids[row])!r}. Give the same targets in the same order. "
                "If the ids are from another column, pass --id, or --ignore for this one."
            )
    return targets


def _views(target: Dataset, rows: np.ndarray, reading: Reading) -> Sequence[RowView]:
    if target.images is not None:
        return [target.images[row] for row in rows.tolist()]
    origin = Origin.of(target)
    in_file = origin.rows[rows].tolist()
    if is_parquet(origin.file):
        from lrda.files.parquet_parts import ParquetParts

        parts = ParquetParts(origin.file)
        return [_cells(next(parts.tables(at, at + 1, None)).cells, 0) for at in in_file]
    if is_table_file(origin.file):
        cells = origin.table(reading).cells
        return [_cells(cells, row) for row in in_file]
    if schema_of(X := target.X[rows]) is not None:
        return [_cells(X, row) for row in range(len(rows))]
    return [_features(target, row) for row in (sparse.csr_matrix(X) if sparse.issparse(X) else X)]


def _cells(frame: pl.DataFrame, row: int) -> RowView:
    import polars as pl

    # As a Python float, a stored 0.1 of single precision would read 0.10000000149.
    cells = frame[row].with_columns(pl.col(pl.Float32).fill_nan(None).cast(pl.String))
    return [(name, _text(cell)) for name, cell in cells.row(0, named=True).items()]


def _features(target: Dataset, row: Any) -> RowView:
    """Of a sparse row, only what is stored."""
    columns, values = (row.indices, row.data) if sparse.issparse(row) else (range(len(row)), row)
    names = target.feature_names
    return [
        (names[at] if names else str(at + 1), _text(value))
        for at, value in zip(columns, values, strict=True)
    ]


def _text(cell: object) -> str | None:
    return None if cell is None or cell != cell else str(cell).strip() or None
