"""From a domain's raw rows to features, and from features to the axes that all domains share."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import (
    TINY,
    Array,
    dense,
    namespace,
    squared_norms,
    unit_rows,
)
from lrda.numerics.gaps import Gaps
from lrda.records import record

DIRECTION_VIEWS = ("root", "unit", "root-zscore", "unit-zscore")
TABLE_VIEWS = ("table", "table-log", "table-unit")
VIEWS = DIRECTION_VIEWS + TABLE_VIEWS
_TAIL_START = 2.0  # in robust standard deviations


@record("lrda.direction-view")
class DirectionView:
    """Rows of length one. Sparse rows stay sparse."""

    name: str
    scale: Array
    """Any common factor would do; this one keeps float32 from overflowing."""
    usual: Array
    """The features that stand in for gaps."""

    def apply(self, X: Array) -> Array:
        """The float32 features of rows `X`, in a new array."""
        if sparse.issparse(X):
            X = sparse.csr_array(X / self.scale[0], dtype=np.float32)
            X.sum_duplicates()
            X.data = self.rooted(X.data)
            X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1)) + TINY, np.diff(X.indptr))
            return X
        xp = namespace(X)
        X = self.rooted(xp.astype(X / self.scale, xp.float32, copy=False))
        lengths = squared_norms(X)
        if xp.any(xp.isnan(lengths)):
            return unit_rows(xp.where(xp.isnan(X), self.usual, X))
        X /= lengths[:, None] ** 0.5 + TINY
        return X

    def rooted(self, X: Array) -> Array:
        xp = namespace(X)
        if not self.name.startswith("root"):
            return X
        if 0 in X.shape or xp.min(X) >= 0:
            X **= 0.5
            return X
        return xp.sign(X) * xp.abs(X) ** 0.5


@record("lrda.correction")
class Correction:
    """Takes a table's rows to the source's units, column by column."""

    gain: Array
    offset: Array
    floor: Array
    """A column's value for "none of it", which is no measurement to move. NaN if it has none."""
    source_floor: Array

    @property
    def key(self) -> bytes:
        return np.stack([self.gain, self.offset, self.floor]).tobytes()

    def apply(self, X: Array) -> Array:
        moved = X * self.gain + self.offset
        return namespace(X).where(self.floor == X, self.source_floor, moved)

    def following(self, old: Correction, new: Correction) -> Correction:
        """This correction, for rows that need `new` where the earlier rows needed `old`."""
        ratio, kept = self.gain / old.gain, np.isnan(new.floor)
        return Correction(
            ratio * new.gain,
            ratio * (new.offset - old.offset) + self.offset,
            np.where(kept, self.floor, new.floor),
            np.where(kept, self.source_floor, new.source_floor),
        )


@record("lrda.table-view")
class TableView:
    """Corrected columns in the source's standard deviations, with gaps at its centre."""

    name: str
    gaps: Gaps
    correction: Correction
    centre: Array
    scale: Array
    """Infinite for a column that is not used."""

    def apply(self, X: Array) -> Array:
        xp, X = namespace(self.centre), dense(X)
        X = xp.astype(X, xp.float64, copy=False)
        features = xp.astype((self.correction.apply(X) - self.centre) / self.scale, xp.float32)
        features[self.gaps.found(X)] = 0
        if self.name == "table-log":
            return xp.asinh(features / _TAIL_START) * _TAIL_START
        return features


@record("lrda.embedding")
class Embedding:
    """Takes one domain's raw rows to the common space."""

    view: DirectionView | TableView
    axes: Array
    origin: Array
    columns: Array = None
    """The columns that are used, if not all are."""
    keeps_length: bool = False
    """Only in tables of model format 1. Later ones hold a row's length in a constant axis."""

    def used(self, X: Array) -> Array:
        return X if self.columns is None else X[:, self.columns]

    def features(self, X: Array) -> Array:
        return self.view.apply(self.used(X))

    def project(self, features: Array) -> Array:
        return features @ self.axes - self.origin

    def normalised(self, rows: Array) -> Array:
        return rows if self.keeps_length else unit_rows(rows)

    def moved(self, rotation: np.ndarray, before: Array, after: Array) -> Embedding:
        """The embedding whose rows are these less `before`, then turned, plus `after`."""
        origin = rotated((self.origin + before)[None], rotation)[0] - after
        return replace(self, axes=rotated(self.axes, rotation), origin=origin)


NO_ROTATION = np.eye(1, dtype=np.float32)


def rotated(rows: Array, rotation: Array) -> Array:
    """`rows` with their leading axes turned. Works on any device."""
    turned = rows * 1
    turned[:, : len(rotation)] = rows[:, : len(rotation)] @ rotation
    return turned
