"""Telling a table's columns apart: the label, the id, image paths, features and the rest."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.dataset import Dataset, Layout, Roles
from lrda.files.labels import labels_as_text
from lrda.files.names import (
    ID_NAMES,
    IMAGE_PATH,
    LABEL,
    first_match,
    is_id_name,
    listed,
    matcher,
    may_be_id_name,
    name_key,
)
from lrda.files.numbers import Numbers, as_matrix, parse_numbers
from lrda.files.table import Table

_NEVER_FEATURES = (LABEL, "timestamp", "date", "datetime")
_MOST_NOTES_ON_IMAGES = 15
"""Beside image paths, this many numeric columns are notes (width, height); more are features."""
_SHORTEST_COUNTER = 10


class Chosen(NamedTuple):
    """The columns in each role, as the table spells them."""

    label: str | None
    id: str | None
    features: list[str]


def choose_columns(
    table: Table, folder: Path, roles: Roles, like: Layout | None
) -> tuple[Dataset, Chosen]:
    """The rows of `table`, and the columns they came from. Image paths are relative to `folder`."""
    columns = table.cells.columns
    match = matcher(columns)
    if like is None and (absent := [name for name in roles.ignore if not match(name)]):
        raise InputError(f"{table.name} has no column {listed(absent)} to ignore.")
    ignored = set(map(match, roles.ignore))
    columns = [name for name in columns if name not in ignored]
    paths = _paths_column(table, columns)
    label = _label_column(table, roles, like, paths)
    y = None if label is None else labels_in(table, label)
    names = like.names if like and table.has_header else None
    taken = {label, *map(match, names or ())}
    id_column = find_id_column(table, roles.id, [name for name in columns if name not in taken])
    id_column = id_column or paths
    others = [name for name in columns if name not in (label, id_column)]
    if names is not None:
        numbers = named_features(table, others, names)
    else:
        numbers = _likely_features(table, others)
    if paths and _is_list_of_images(table, paths, folder, len(numbers), like):
        if numbers:
            _warn_left_out(table, list(numbers), f"the images in {paths!r} are used instead")
        return _images(table, paths, folder, y), Chosen(label, paths, [])
    if not numbers:
        raise InputError(
            f"{table.name} has neither a column of numbers nor one of image paths. "
            f"Its columns: {listed(table.cells.columns)}."
        )
    X = as_matrix(table, numbers)
    if unused := [name for name in others if name not in numbers]:
        reason = "the source has no such features" if names else "ids, text, dates or empty"
        _warn_left_out(table, unused, reason)
    ids = np.arange(len(X)) if id_column is None else np.array(table.texts(id_column), dtype=object)
    named = table.has_header and X.shape[1] == len(numbers)
    dataset = Dataset(table.name, X, y, ids, list(names or numbers) if named else None)
    return dataset, Chosen(label, id_column, list(numbers))


def labels_in(table: Table, column: str) -> np.ndarray | None:
    """One column as labels."""
    cells = table.cells[column]
    if cells.dtype.is_nested():
        raise table.refuse(0, column, "holds several values. Give one label a row.")
    return labels_as_text(table.texts(column) if cells.dtype == pl.String else cells.to_list())


def find_id_column(table: Table, chosen: str | None, columns: list[str]) -> str | None:
    """The chosen column, `id`, or one that is named like an id and tells the rows apart."""
    if chosen and not first_match([chosen], columns):
        warnings.warn(f"{table.name} has no id column {chosen!r}.", stacklevel=2)
    likely = [name for name in columns if may_be_id_name(name) and _names_rows(table.cells[name])]
    named = first_match([chosen, "id"] if chosen else ["id"], columns)
    if named and not _is_flat(table.cells[named].dtype):
        raise table.refuse(0, named, "holds neither text nor a number, so it is no id.")
    return named or first_match(ID_NAMES, likely) or next(iter(likely), None)


def _is_flat(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype in (pl.Binary, pl.Duration))


def _names_rows(column: pl.Series) -> bool:
    if not (_is_flat(column.dtype) and column.is_unique().all()):
        return False
    numbers = column.cast(pl.String).cast(pl.Float64, strict=False)
    return not (numbers != numbers.floor()).any()


def _label_column(table: Table, roles: Roles, like: Layout | None, paths: str | None) -> str | None:
    columns = table.cells.columns
    if table.has_header:
        return first_match([roles.label] if roles.label else [LABEL, "labels"], columns)
    if paths and len(columns) == 2:
        return next(name for name in columns if name != paths)
    if like is not None and like.width == len(columns):
        return None
    return columns[-1] if roles.label == "last" else first_match([roles.label or ""], columns)


def named_features(table: Table, columns: list[str], names: Sequence[str]) -> Numbers:
    """The source's features, in its order."""
    match = matcher(columns)
    found = {name: match(name) for name in names}
    present = list(dict.fromkeys(filter(None, found.values())))
    if len(present) < len(found):
        lacking = [name for name, column in found.items() if column != name]
        raise InputError(
            f"{table.name} lacks the source's column "
            f"{listed([name for name in lacking if not found[name]] or lacking)}. Its columns: "
            f"{listed(table.cells.columns)}. To do without a column, pass --ignore to adapt."
        )
    numbers = parse_numbers(table, present)
    for column in present:
        if column not in numbers:
            raise table.refuse(0, column, "is empty or text, but the source has numbers there.")
    return numbers


def _likely_features(table: Table, columns: list[str]) -> Numbers:
    candidates = [name for name in columns if not _is_never_a_feature(table, name)]
    numbers = parse_numbers(table, candidates)
    return {name: column for name, column in numbers.items() if not _counts_rows(column)}


def _is_never_a_feature(table: Table, name: str) -> bool:
    if is_id_name(name) or name_key(name) in _NEVER_FEATURES:
        return True
    return may_be_id_name(name) and _names_rows(table.cells[name])


def _counts_rows(column: np.ndarray) -> bool:
    if column.ndim > 1 or len(column) < _SHORTEST_COUNTER or column[1] != column[0] + 1:
        return False
    return bool((column[1:] == column[:-1] + 1).all())


def _paths_column(table: Table, columns: list[str]) -> str | None:
    """The first column that starts with the names of image files."""
    head = table.cells.head(5).to_dict(as_series=False)
    is_path = re.compile(IMAGE_PATH).search
    for name in columns:
        texts = [cell.strip() for cell in head[name] if isinstance(cell, str)]
        if 2 * len([*filter(is_path, texts)]) > len(texts):
            return name
    return None


def _is_list_of_images(
    table: Table, paths: str, folder: Path, n_numbers: int, like: Layout | None
) -> bool:
    if not n_numbers or n_numbers > _MOST_NOTES_ON_IMAGES:
        return not n_numbers
    return like.width is None if like else _root(table, paths, folder) is not None


def _root(table: Table, paths: str, folder: Path) -> Path | None:
    """The table's own folder or else the current one, whichever holds the first images."""
    first = [_as_path(text) for text in table.texts(paths)[:20] if text]
    roots = (root for root in (folder, Path()) if any((root / path).is_file() for path in first))
    return next(roots, None)


def _as_path(text: str) -> Path:
    return Path(text.replace("\\", "/"))


def _images(table: Table, paths: str, folder: Path, y: np.ndarray | None) -> Dataset:
    texts = table.texts(paths)
    for row, text in enumerate(texts):
        if not (text and "." in text):
            raise table.refuse(row, paths, f"holds {text or ''!r}, which is not an image's path.")
    if (root := _root(table, paths, folder)) is None:
        raise table.refuse(0, paths, f"names {texts[0]!r}, which is not in {folder.resolve()}.")
    images = [root / _as_path(text) for text in filter(None, texts)]
    return Dataset(table.name, None, y, np.array(texts, dtype=object), images=images)


def _warn_left_out(table: Table, columns: list[str], reason: str) -> None:
    warnings.warn(
        f"{table.name}: not used as features: {listed(columns)} ({reason}).", stacklevel=2
    )
