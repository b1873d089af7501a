"""One entry for every format: from a path to a `Dataset`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from lrda.errors import InputError
from lrda.estimators.columns import require_finite
from lrda.files import svmlight
from lrda.files.arrays import dataset_from_arrays, read_numpy
from lrda.files.dataset import Dataset, Layout, Roles
from lrda.files.matlab import read_mat
from lrda.files.names import ID_NAMES, LABEL, listed, matcher
from lrda.files.places import Place, split_place

if TYPE_CHECKING:
    from lrda.files.table import Table

_ARRAYS = {".npy": read_numpy, ".npz": read_numpy, ".mat": read_mat}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_TEXT = (".txt", ".dat", ".data", ".list", "")
_TABLES = (".csv", ".tsv", ".tab", *_TEXT, *_WORKBOOKS, *_PARQUET)


def read_dataset(
    path: Place,
    *,
    label: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    side: Literal["source", "target"] = "source",
    like: Layout | None = None,
) -> Dataset:
    """Read a table of features, or of image paths, in the format that its suffix names.

    Parameters
    ----------
    path : path
        A CSV, TSV, Parquet, xlsx, .npy, .npz, .mat or svmlight file. A sheet or variable may
        follow a colon, as in `book.xlsx:Sheet2`.
    label, id : str, optional
        The columns or variables of the labels and the row names, if not the usual ones.
    ignore : sequence of str
        Columns that are no features.
    side : "source" or "target"
        Which to take from a file that holds both, such as `X_src` and `X_tar`.
    like : Layout, optional
        The source's `layout`. The features are matched to it, by name where both have names.

    Examples
    --------
    >>> source = read_dataset("lab.csv", label="species")  # doctest: +SKIP
    >>> target = read_dataset("field.xlsx", side="target", like=source.layout)  # doctest: +SKIP
    """
    file, part = split_place(path)
    suffix, roles = file.suffix.lower(), Roles(label, id, ignore)
    _require_file(file)
    if suffix in _ARRAYS:
        arrays = _ARRAYS[suffix](file)
        if suffix == ".npy" and _has_roles_in_columns(arrays["X"], label):
            dataset = _from_table(_array_table(arrays["X"], str(file)), file, roles, like)
        else:
            dataset = dataset_from_arrays(arrays, str(path), part, side, roles, like)
    elif suffix in svmlight.SUFFIXES or (suffix in _TEXT and svmlight.looks_like_svmlight(file)):
        dataset = svmlight.read_svmlight(file, like)
    else:
        # A column's number is no sign of a header: any row of data may hold it.
        named_label = LABEL if label is None or label.isdecimal() else label
        expected = [named_label, *([id] if id else ID_NAMES), *((like and like.names) or ())]
        dataset = _from_table(read_table(path, expected, side), file, roles, like)
    return dataset if dataset.images is not None else _checked(dataset, like)


def read_table(place: Place, expected: Collection[str], side: str | None = None) -> "Table":
    """A text file, sheet or Parquet file as named columns. Polars is imported only here."""
    from lrda.files.delimited import read_delimited
    from lrda.files.table import read_parquet, table_from_grid

    file, part = split_place(place)
    suffix = file.suffix.lower()
    _require_file(file)
    if suffix not in _TABLES:
        raise InputError(
            f"{file} is in no format that lrda reads: a folder of images, or .csv, .tsv, "
            ".parquet, .xlsx, .npy, .npz, .mat or .svmlight."
        )
    if suffix in _PARQUET:
        return read_parquet(file)
    if suffix not in _WORKBOOKS:
        return table_from_grid(read_delimited(file), str(file), expected)

    from lrda.files.workbook import choose_sheet

    return table_from_grid(choose_sheet(file, part, side, expected), str(place), expected)


def _require_file(file: Path) -> None:
    if not file.is_file():
        raise InputError(f"{file} {'is not a file' if file.exists() else 'does not exist'}.")


def _has_roles_in_columns(array: np.ndarray, label: str | None) -> bool:
    by_position = label is not None and (label == "last" or label.isdecimal())
    return array.dtype.names is not None or (by_position and array.ndim == 2)


def _array_table(array: np.ndarray, name: str) -> "Table":
    import polars as pl

    from lrda.files.table import table_from_frame

    if array.dtype.names:
        return table_from_frame(pl.DataFrame({key: array[key] for key in array.dtype.names}), name)
    columns = {str(position): column for position, column in enumerate(array.T, start=1)}
    return table_from_frame(pl.DataFrame(columns), name, has_header=False)


def _from_table(table: "Table", file: Path, roles: Roles, like: Layout | None) -> Dataset:
    from lrda.files.columns import dataset_from_table

    return dataset_from_table(table, file.parent, roles, like)


def _checked(dataset: Dataset, like: Layout | None) -> Dataset:
    """`dataset` as floats, with the columns of `like`."""
    X, names = dataset.X, dataset.feature_names
    if 0 in X.shape:
        raise InputError(f"{dataset.name} has no rows or no features.")
    if like and like.names and names and list(names) != list(like.names):
        position = {name: at for at, name in enumerate(names)}
        found = list(map(matcher(names), like.names))
        if lacking := [name for name, match in zip(like.names, found, strict=True) if not match]:
            raise InputError(f"{dataset.name} lacks the source's feature {listed(lacking)}.")
        X, names = X[:, [position[name] for name in found if name]], like.names
    if like and like.width not in (None, X.shape[1]):
        raise InputError(
            f"{dataset.name} has {X.shape[1]} features, but the source has {like.width}."
        )
    X = X.astype(np.result_type(X.dtype, np.float32), copy=False)
    require_finite(X, dataset.name)
    return replace(dataset, X=X, feature_names=names)
