"""What a reader is told, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from lrda.files.stored import Selected, StoredRows

TEXT = np.dtypes.StringDType(na_object=None)
"""For many ids, which take a quarter of the memory of Python's strings."""


@dataclass(frozen=True)
class Roles:
    """The columns or variables that the user has named. None means the usual name."""

    label: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """The features of the source, which every other input must also have."""

    width: int | None = None
    """None where the source is images."""
    names: Sequence[str] | None = None
    first_index: int | None = None
    """The svmlight index of the first feature."""


@dataclass(frozen=True)
class Dataset:
    """The rows of one file or folder, in its order."""

    name: str
    """The input as the user gave it."""
    X: Any
    """An array, CSR matrix or `StoredRows`. None for images that no backbone has seen yet."""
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

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def layout(self) -> Layout:
        if self.images is not None:
            return Layout()
        return Layout(self.X.shape[1], self.feature_names, self.first_index)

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
        if isinstance(self.X, StoredRows):
            X: Any = Selected(self.X, rows)
        else:
            X = None if self.X is None else self.X[rows]
        return replace(
            self,
            X=X,
            y=None if self.y is None else self.y[rows],
            ids=self.ids[rows],
            images=None if self.images is None else [self.images[row] for row in rows.tolist()],
            unreadable={},
        )
