"""The weights of source rows, from one of the source's columns."""

import numpy as np

from lrda.errors import InputError
from lrda.files import Dataset
from lrda.files.outcomes import read_numbers
from lrda.tables.names import listed


def row_weights(source: Dataset, column: str) -> np.ndarray:
    """Checked numbers, read by the rules for any column of numbers."""
    if (cells := source.weights) is None:
        if source.images is not None and not source.label_column:
            raise InputError(
                f"{source.name} has no columns for --weight. Give a table of paths, labels and "
                "weights."
            )
        columns = f" Its columns: {listed(source.columns, 20)}." if source.columns else ""
        raise InputError(f"{source.name} has no column {column!r} of weights.{columns}")

    def refuse(row: int) -> InputError:
        return InputError(
            f"{source.name}: the row with the id {str(source.ids[row])!r} has "
            f"{'no weight' if cells[row] is None else f'the weight {cells[row]!r}'}. "
            "A weight is a number, 0 or more."
        )

    weights = read_numbers(cells, refuse, source.has_decimal_commas)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise refuse(int(bad[0]))
    if not weights.any():
        raise InputError(f"{source.name}: every weight is 0.")
    return weights
