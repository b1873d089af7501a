"""The saved rule by which a table's columns become the matrix that a method sees."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from lrda.errors import InputError
from lrda.estimators.coders import Coder, Text
from lrda.estimators.columns import as_numbers, on_host
from lrda.records import record
from lrda.tables.named import Kind, Named, as_named
from lrda.tables.names import placeholders
from lrda.tables.stored import Unfolded, kept_by_workers, mapped, schema_of, with_columns

NOT_SHARED = "not in every domain"
_MOST_HELD_TEXT_BYTES = 256 * 2**20


@record("encoding")
class Encoding:
    """Gaps stay NaN. `encoding_for` makes one.

    Attributes
    ----------
    names : list of str
        The input columns, in the source's order.
    coders : dict
        For each category, date, vector and text, by name. Other columns are one number.
    left_out : dict
        The reason for each column that is not used.
    """

    names: list[str]
    coders: dict[str, Coder]
    left_out: dict[str, str]

    @property
    def has_names(self) -> bool:
        return self.names != placeholders(len(self.names))

    @property
    def kinds(self) -> dict[str, Kind]:
        """Of the columns that are used."""
        return {
            name: self.coders[name].kind if name in self.coders else "number"
            for name in self.names
            if name not in self.left_out
        }

    @property
    def text_encoder(self) -> dict[str, Any] | None:
        """The sentence encoder of the text columns, with its `name` and `checksum`."""
        return next((c.encoder for c in self.coders.values() if isinstance(c, Text)), None)

    @property
    def encoded_names(self) -> list[str]:
        return [encoded for name in self.names for encoded in self._encoded_names(name)]

    @property
    def origins(self) -> np.ndarray:
        """For each encoded column, the number of the input column that it comes from."""
        widths = [len(self._encoded_names(name)) for name in self.names]
        return np.repeat(np.arange(len(widths)), widths)

    def apply(self, table: Named, name: str, device: str | None = None) -> Any:
        """The matrix. One that is stored or remote stays so, and is encoded as it is read.

        So is much text, whose features wait in the cache. `device` runs its encoder.
        """
        require_table(table, name, None if table.names and self.has_names else len(self.names))
        found, kinds = table.positions(self.names, by_name=self.has_names), self.kinds
        if missing := [column for column in kinds if column not in found]:
            raise InputError(
                f"The feature names of {name} do not match the source's. Missing: {missing[:5]}."
            )
        if table.is_matrix and not self.coders:
            matrix = table.values.tocsr() if sparse.issparse(table.values) else table.values
            return with_columns(matrix, [found[column] for column in kinds])
        encode = partial(self._encode, found, name, device)
        sample: np.ndarray = np.empty((0, len(self.origins)), self._dtype)
        if self.text_encoder is None:
            return mapped(table.values, encode, sample)
        n_bytes = table.shape[0] * max(
            sample.shape[1] * sample.itemsize, 4 * self.text_encoder["n_features"]
        )
        if n_bytes > _MOST_HELD_TEXT_BYTES and hasattr(table.values, "to_series"):
            return Unfolded(table.values, encode, sample)
        return kept_by_workers(mapped(table.values, encode, sample))

    @property
    def _dtype(self) -> type:
        return np.float32 if set(self.kinds.values()) == {"text"} else np.float64

    def _encoded_names(self, name: str) -> list[str]:
        if name in self.left_out:
            return []
        return self.coders[name].names(name) if name in self.coders else [name]

    def _encode(
        self, found: Mapping[str, int], name: str, device: str | None, block: Any, first_row: int
    ) -> Any:
        from lrda.tables.cells import side_by_side

        parts = []
        for column, cells in block_values(block, found, self.kinds, name, first_row).items():
            if isinstance(coder := self.coders.get(column), Text):
                parts.append(coder.encode(cells, device))
            else:
                parts.append(coder.encode(cells) if coder else cells)
            length, expected = len(np.atleast_2d(parts[-1])), len(self._encoded_names(column))
            if length != expected:
                problem = f"holds {length} numbers, but the source's holds {expected}."
                raise refuse_cell(name, first_row, 0, column, problem)
        return side_by_side(parts, self._dtype)


def encoded(X: Any, encoding: Encoding | None, name: str, device: str | None = None) -> Any:
    """A table of any type as a matrix. Without an encoding, each column must be a number."""
    table = as_named(X)
    if encoding is None and table.is_matrix:
        return table.values
    if encoding is None:
        encoding = numbers_named(table.names or placeholders(table.shape[1]))
    return encoding.apply(table, name, device)


def require_table(table: Named, name: str, width: int | None) -> None:
    """`width` is given where columns are matched by position."""
    if len(table.shape) != 2 or 0 in table.shape:
        as_numbers(np.broadcast_to(0.0, table.shape), name)  # raises, in the usual words
    if width not in (None, table.shape[1]):
        raise InputError(f"{name} has {table.shape[1]} features, but the source has {width}.")


def numbers_named(names: Sequence[str]) -> Encoding:
    """The encoding that uses every column as it is."""
    return Encoding(list(names), {}, {})


def block_values(
    block: Any, found: Mapping[str, int], kinds: Mapping[str, Kind], name: str, first_row: int
) -> dict[str, Any]:
    """The columns `kinds` of a block, under the source's names. `found` has their positions."""
    import polars as pl

    from lrda.tables.cells import read_values

    if schema_of(block) is None:
        chosen = block[:, [found[column] for column in kinds]]
        columns = list(
            chosen.toarray().T if sparse.issparse(chosen) else np.asarray(on_host(chosen), float).T
        )
    else:
        series = block.get_columns()
        columns = [series[found[column]] for column in kinds]
    frame = pl.DataFrame(dict(zip(kinds, columns, strict=True)))
    return read_values(frame, kinds, partial(refuse_cell, name, first_row))


def refuse_cell(name: str, first_row: int, row: int, column: str, problem: str) -> InputError:
    """The error for one cell of a block."""
    return InputError(
        f"{name}, row {first_row + row} (counting from 0), column {column!r} {problem}"
    )
