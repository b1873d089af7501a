"""One entry for every format: from a path to a `Dataset`."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lrda.errors import InputError
from lrda.estimators.columns import require_finite
from lrda.files import parquet_folders, svmlight
from lrda.files.arrays import dataset_from_arrays, read_numpy
from lrda.files.dataset import Dataset, Layout, Roles
from lrda.files.h5ad import read_h5ad
from lrda.files.matlab import read_mat
from lrda.files.places import Place, is_stream, split_place
from lrda.files.stored_arrays import is_zarr, open_npy, open_zarr
from lrda.files.text import format_suffix, is_packed
from lrda.tables.named import find_columns, require_enough_shared
from lrda.tables.names import ID_NAMES, LABEL
from lrda.tables.stored import Mapped, StoredRows, schema_of

if TYPE_CHECKING:
    from lrda.files.grids import TypedColumns
    from lrda.files.table import Table

_ARRAYS = {".npy": read_numpy, ".npz": read_numpy, ".mat": read_mat}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = parquet_folders.SUFFIXES
_TEXT = (".txt", ".dat", ".data", ".list", "")
_PACKABLE = (".csv", ".tsv", ".tab", ".arff", *_TEXT)
_TABLES = (*_PACKABLE, *_WORKBOOKS, *_PARQUET)
_MOST_PARQUET_PACKING = 100
"""A Parquet file this many times under a size is taken to stay under it when unpacked."""


def read_dataset(
    path: Place,
    *,
    label: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    domain: str | None = None,
    weight: str | None = None,
    side: Literal["source", "target"] = "source",
    like: Layout | None = None,
    blocks_above: int | None = None,
) -> Dataset:
    """Read a table of features, or of image paths, in the format that its suffix names.

    Parameters
    ----------
    path : path
        A CSV, TSV, Parquet, xlsx, ARFF, .h5ad, .npy, .npz, .mat or svmlight file, a folder of
        Parquet files, a Zarr store, or "-" for standard input. A sheet or variable may follow
        a colon, as in `book.xlsx:Sheet2`.
    label, id : str, optional
        The columns or variables of the labels and the row names, if not the usual ones.
    ignore : sequence of str
        Columns that are no features.
    domain, weight : str, optional
        The columns or variables that hold each row's domain and weight.
    side : "source" or "target"
        Which to take from a file that holds both, such as `X_src` and `X_tar`.
    like : Layout, optional
        The source's `layout`. The features are matched to it, by name where both have names.
        A few of its columns may be missing.
    blocks_above : int, optional
        Leave features of more bytes than this on disk, if they are .npy, Parquet or Zarr.

    Examples
    --------
    >>> source = read_dataset("lab.csv", label="species")  # doctest: +SKIP
    >>> target = read_dataset("field.xlsx", side="target", like=source.layout)  # doctest: +SKIP
    """
    file, part = split_place(path)
    suffix, roles = file.suffix.lower(), Roles(label, id, ignore, domain=domain, weight=weight)
    most_bytes = np.inf if blocks_above is None else blocks_above
    if dataset := _open_stored(path, side, roles, like, most_bytes):
        if dataset.images is not None:
            return dataset
        dataset = _checked(dataset, like)
        return dataset if dataset.X.nbytes > most_bytes else replace(dataset, X=dataset.X[:])
    _require_file(file)
    if suffix in _ARRAYS:
        arrays = _ARRAYS[suffix](file)
        if suffix == ".npy" and _has_roles_in_columns(arrays["X"], label):
            from lrda.files.table import table_from_array

            dataset = _from_table(table_from_array(arrays["X"], str(file)), file, roles, like)
        else:
            dataset = dataset_from_arrays(arrays, str(path), part, side, roles, like)
    elif suffix == ".h5ad":
        dataset = read_h5ad(file, part, roles)
    elif _is_svmlight(file):
        dataset = svmlight.read_svmlight(file, like)
    else:
        from lrda.files.columns import typed_columns

        # A column's number is no sign of a header: any row of data may hold it.
        named_label = LABEL if label is None or label.isdecimal() else label
        expected = [named_label, *([id] if id else ID_NAMES), *((like and like.names) or ())]
        table = read_table(path, expected, side, partial(typed_columns, roles, like))
        dataset = _from_table(table, file, roles, like)
    return dataset if dataset.images is not None else _checked(dataset, like)


def open_dataset(path: Place, **options: Any) -> Dataset:
    """Like `read_dataset`, but the features of .npy, Parquet and Zarr stay on disk.

    `X` is then a `StoredRows`, which `LRDA` reads block by block. Labels and ids are in memory.

    Examples
    --------
    >>> source = open_dataset("lab.parquet")  # doctest: +SKIP
    >>> target = open_dataset("field.zarr", side="target", like=source.layout)  # doctest: +SKIP
    >>> LRDA().fit(source.X, source.y, X_target=target.X)  # doctest: +SKIP
    """
    return read_dataset(path, **options, blocks_above=0)


def is_table_file(file: Path) -> bool:
    """Whether `read_table` reads it."""
    suffix = format_suffix(file)
    is_known = suffix in (_PACKABLE if is_packed(file) else _TABLES)
    return is_known and (is_stream(file) or (file.is_file() and not _is_svmlight(file)))


def is_parquet(file: Path) -> bool:
    """Whether it is a Parquet file or a folder of them."""
    return file.suffix.lower() in _PARQUET or bool(parquet_folders.find_parts(file))


def is_workbook(file: Path) -> bool:
    return file.suffix.lower() in _WORKBOOKS


def _is_svmlight(file: Path) -> bool:
    suffix = format_suffix(file)
    return suffix in svmlight.SUFFIXES or (suffix in _TEXT and svmlight.looks_like_svmlight(file))


def is_table_folder(path: Path) -> bool:
    """Whether `path` is a Zarr store or a folder of Parquet files."""
    return is_zarr(path) or bool(parquet_folders.find_parts(path))


def _open_stored(
    place: Place, side: str, roles: Roles, like: Layout | None, most_bytes: float
) -> Dataset | None:
    """None for a file that is read whole: a small one, or one of another format."""
    (file, part), name = split_place(place), str(place)
    suffix, size = file.suffix.lower(), file.stat().st_size if file.is_file() else 0
    if is_zarr(file):
        return dataset_from_arrays(open_zarr(file), name, part, side, roles, like)
    if suffix == ".npy" and size > most_bytes and (stored := open_npy(file)):
        if not _has_roles_in_columns(stored, roles.label):
            return dataset_from_arrays({"X": stored}, name, part, side, roles, like)
        from lrda.files.stored_tables import NpyParts, dataset_from_parts

        return dataset_from_parts(NpyParts(stored, name), name, file.parent, roles, like)
    may_be_large = suffix in _PARQUET and size * _MOST_PARQUET_PACKING > most_bytes
    if may_be_large or parquet_folders.find_parts(file):
        from lrda.files.parquet_parts import ParquetParts
        from lrda.files.stored_tables import dataset_from_parts

        parts = ParquetParts(file)
        if file.is_dir() or 8 * parts.starts[-1] * parts.values_a_row > most_bytes:
            return dataset_from_parts(parts, name, file.parent, roles, like)
    return None


def read_table(
    place: Place,
    expected: Collection[str],
    side: str | None = None,
    typed_columns: TypedColumns | None = None,
) -> Table:
    """A text file, sheet or Parquet file as named columns. See `table_from_grid`."""
    from lrda.files.delimited import read_delimited
    from lrda.files.grids import table_from_grid

    file, part = split_place(place)
    suffix = format_suffix(file)
    _require_file(file)
    if not is_table_file(file):
        raise InputError(
            f"{file} is in no format that lrda reads: a folder of images, or .csv, .tsv, "
            ".parquet, .xlsx, .arff, .h5ad, .npy, .npz, .mat, .svmlight or Zarr."
        )
    if suffix in _PARQUET:
        from lrda.files.parquet_parts import read_parquet

        return read_parquet(file)
    if suffix == ".arff":
        from lrda.files.arff import read_arff

        return read_arff(file)
    if suffix not in _WORKBOOKS:
        return table_from_grid(read_delimited(file), str(file), expected, typed_columns)

    from lrda.files.workbook import choose_sheet

    return table_from_grid(choose_sheet(file, part, side, expected), str(place), expected)


def _require_file(file: Path) -> None:
    if not (is_stream(file) or file.is_file()):
        raise InputError(f"{file} {'is not a file' if file.exists() else 'does not exist'}.")


def _has_roles_in_columns(array: np.ndarray | StoredRows, label: str | None) -> bool:
    by_position = label is not None and (label == "last" or label.isdecimal())
    return array.dtype.names is not None or (by_position and array.ndim == 2)


def _from_table(table: Table, file: Path, roles: Roles, like: Layout | None) -> Dataset:
    from lrda.files.columns import choose_columns

    return choose_columns(table, file.parent, roles, like)[0]


def _checked(dataset: Dataset, like: Layout | None) -> Dataset:
    """`dataset` with the columns of `like`, and as floats if it is a matrix."""
    names, width = dataset.feature_names, dataset.X.shape[1]
    if 0 in dataset.X.shape:
        raise InputError(f"{dataset.name} has no rows or no features.")
    if like and like.names and names:
        wanted = list(like.kinds or like.names)
        found = find_columns(wanted, names)
        lacking = [name for name in wanted if name not in found]
        require_enough_shared(lacking, len(wanted), dataset.name, names)
        dataset = replace(dataset.with_columns(list(found.values())), feature_names=list(found))
    elif like and like.width not in (None, width):
        raise InputError(f"{dataset.name} has {width} features, but the source has {like.width}.")
    X = dataset.X
    if schema_of(X) is not None:
        return dataset
    as_floats = partial(_as_floats, dataset.name)
    if isinstance(X, StoredRows):
        X = Mapped(X, as_floats, as_floats(np.empty((0, X.shape[1]), X.dtype), 0))
    return replace(dataset, X=X if isinstance(X, StoredRows) else as_floats(X, 0))


def _as_floats(name: str, block: Any, first_row: int) -> Any:
    require_finite(block, name, first_row, allow_gaps=True)
    return block.astype(np.result_type(block.dtype, np.float32), copy=False)
