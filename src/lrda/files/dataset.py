"""What a reader is told, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from lrda.tables.named import Kind, Named
from lrda.tables.stored import schema_of, selected, with_columns

TEXT = np.dtypes.StringDType(na_object=None)
"""For many ids, which take a quarter of the memory of Python's strings."""


@dataclass(frozen=True)
class Roles:
    """The columns or variables that the user has named. None means the usual name."""

    label: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    domain: str | None = field(default=None, kw_only=True)
    weight: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Layout:
    """The features of the source, to which every other input is matched."""

    width: int | None = None
    """None where the source is images."""
    names: Sequence[str] | None = None
    first_index: int | None = None
    """The svmlight index of the first feature."""
    kinds: Mapping[str, Kind] | None = None
    """The columns to read. None stands for all, as numbers."""
    n_unused: int = 0
    """How many more columns the source's table has, beside these and its labels."""


@dataclass(frozen=True)
class Dataset:
    """The rows of one file or folder, in its order."""

    name: str
    """The input as the user gave it."""
    X: Any
    """An array with NaN in its gaps, a CSR matrix, a Polars frame if there are categories or
    dates, or `StoredRows`. None for images that no backbone has seen yet."""
    y: np.ndarray | None
    """Labels as text, None for a row without one. None if no row has one."""
    ids: np.ndarray
    """The id column, the image paths as listed, or the row numbers from 0."""
    feature_names: Sequence[str] | None = None
    images: Sequence[Path] | None = None
    first_index: int | None = None
    backbone: dict[str, Any] | None = None
    """The network and preprocessing that made `X`, where known."""
    unreadable: Mapping[int, str] = field(default_factory=dict)
    """Why a row's image could not be read."""
    label_column: str | None = None
    columns: Sequence[str] = ()
    """Those that could hold the labels, for messages."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why a column is no feature."""
    domains: np.ndarray | None = None
    """The domain of each row as text, where a column names it."""
    weights: np.ndarray | None = None
    """The weight of each row as text. A row that turns out to be no source row needs none."""
    part_of: tuple[str, np.ndarray] | None = None
    """For one domain of a table: the table's name, and the numbers of these rows in it."""
    text_columns: Sequence[str] = ()
    """The features that hold free text, in a table that chose its own features."""
    feature_columns: Sequence[str] = ()
    """The table's own name for each feature. Empty if they are not one column each."""
    has_decimal_commas: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def layout(self) -> Layout:
        if self.images is not None:
            return Layout()
        kinds = None
        if (schema := schema_of(self.X)) is not None:
            from lrda.tables.cells import kind_of_type

            kinds = {name: kind_of_type(dtype) or "number" for name, dtype in schema.items()}
        return Layout(
            self.X.shape[1], self.feature_names, self.first_index, kinds, len(self.left_out)
        )

    def named(self, X: Any = None) -> Any:
        """The features as a method takes them. `X` stands in for them, such as some rows."""
        X = self.X if X is None else X
        return X if self.feature_names is None else Named(X, self.feature_names)

    def with_columns(self, positions: Sequence[int]) -> Self:
        names = self.feature_names and [self.feature_names[at] for at in positions]
        own = self.feature_columns and [self.feature_columns[at] for at in positions]
        X = with_columns(self.X, positions)
        return replace(self, X=X, feature_names=names, feature_columns=own)

    @property
    def readable(self) -> np.ndarray:
        """Which rows have features."""
        readable = np.ones(len(self), dtype=bool)
        readable[list(self.unreadable)] = False
        return readable

    @property
    def unreadable_images(self) -> dict[str, str]:
        """The reasons by path."""
        return {str((self.images or ())[row]): why for row, why in self.unreadable.items()}

    def take(self, keep: np.ndarray) -> Self:
        """The readable rows where `keep` is true. Nothing is copied if that is all of them."""
        keep = keep & self.readable
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return replace(
            self,
            X=None if self.X is None else selected(self.X, rows),
            y=None if self.y is None else self.y[rows],
            ids=self.ids[rows],
            images=None if self.images is None else [self.images[row] for row in rows.tolist()],
            unreadable={},
            domains=None if self.domains is None else self.domains[rows],
            weights=None if self.weights is None else self.weights[rows],
        )
