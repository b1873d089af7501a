"""Telling a table's columns apart: the label, the id, image paths, features and the rest."""

import warnings
from pathlib import Path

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
    is_id_like,
    listed,
    matcher,
    name_key,
)
from lrda.files.numbers import as_matrix, parse_numbers
from lrda.files.table import Table

_NEVER_FEATURES = (LABEL, "timestamp", "date", "datetime")
_MOST_NOTES_ON_IMAGES = 15
"""Beside image paths, this many numeric columns are notes (width, height); more are features."""
_SHORTEST_COUNTER = 10


def dataset_from_table(table: Table, folder: Path, roles: Roles, like: Layout | None) -> Dataset:
    """The rows of `table`. Image paths in it are relative to `folder`."""
    columns = table.cells.columns
    match = matcher(columns)
    if like is None and (absent := [name for name in roles.ignore if not match(name)]):
        raise InputError(f"{table.name} has no column {listed(absent)} to ignore.")
    ignored = set(map(match, roles.ignore))
    columns = [name for name in columns if name not in ignored]
    paths = next((name for name in columns if _holds_image_paths(table.cells[name])), None)
    label = _label_column(table, roles, like, paths)
    y = None if label is None else labels_in(table, label)
    id_column = find_id_column(table, roles.id, [name for name in columns if name != label])
    others = [name for name in columns if name not in (label, id_column)]
    if like is not None and like.names is not None and table.has_header:
        numbers = _named_features(table, others, like)
    else:
        numbers = _likely_features(table, others)
    if paths and _is_list_of_images(table, paths, folder, len(numbers), like):
        if numbers:
            _warn_left_out(table, list(numbers), f"the images in {paths!r} are used instead")
        return _images(table, paths, folder, y)
    if not numbers:
        raise InputError(
            f"{table.name} has neither a column of numbers nor one of image paths. "
            f"Its columns: {listed(table.cells.columns)}."
        )
    X = as_matrix(table, numbers)
    used = {column.name for column in numbers.values()}
    if unused := [name for name in others if name not in used and not is_id_like(name)]:
        reason = "text, dates, empty or counting rows" if like is None else "no source features"
        _warn_left_out(table, unused, reason)
    if counted := [name for name in others if name not in used and is_id_like(name)]:
        _warn_left_out(table, counted, "named like ids")
    ids = np.arange(len(X)) if id_column is None else np.array(table.texts(id_column), dtype=object)
    named = table.has_header and X.shape[1] == len(numbers)
    return Dataset(table.name, X, y, ids, list(numbers) if named else None)


def labels_in(table: Table, column: str) -> np.ndarray | None:
    """One column as labels."""
    cells = table.cells[column]
    if cells.dtype.is_nested():
        raise table.refuse(0, column, "holds several values. Give one label a row.")
    return labels_as_text(table.texts(column) if cells.dtype == pl.String else cells.to_list())


def find_id_column(table: Table, chosen: str | None, columns: list[str]) -> str | None:
    """The chosen column, one with a usual name, or one named like an id that never repeats."""
    columns = [name for name in columns if _is_flat(table.cells[name])]
    if chosen and (found := first_match([chosen], columns)):
        return found
    if chosen:
        warnings.warn(f"{table.name} has no id column {chosen!r}.", stacklevel=2)
    unique = (name for name in columns if is_id_like(name) and table.cells[name].is_unique().all())
    return first_match(ID_NAMES, columns) or next(unique, None)


def _is_flat(column: pl.Series) -> bool:
    return not (column.dtype.is_nested() or column.dtype == pl.Binary)


def _label_column(table: Table, roles: Roles, like: Layout | None, paths: str | None) -> str | None:
    columns = table.cells.columns
    if table.has_header:
        return first_match([roles.label] if roles.label else [LABEL, "labels"], columns)
    if paths and len(columns) == 2:
        return next(name for name in columns if name != paths)
    if like is not None and like.width == len(columns):
        return None
    return columns[-1] if roles.label == "last" else first_match([roles.label or ""], columns)


def _named_features(table: Table, columns: list[str], like: Layout) -> dict[str, pl.Series]:
    """The source's features, under the source's names and in its order."""
    match = matcher(columns)
    found = {name: match(name) for name in like.names or ()}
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
    return {name: numbers[column] for name, column in zip(found, present, strict=True)}


def _likely_features(table: Table, columns: list[str]) -> dict[str, pl.Series]:
    candidates = [
        name for name in columns if not is_id_like(name) and name_key(name) not in _NEVER_FEATURES
    ]
    numbers = parse_numbers(table, candidates)
    return {name: column for name, column in numbers.items() if not _counts_rows(column)}


def _counts_rows(column: pl.Series) -> bool:
    if len(column) < _SHORTEST_COUNTER or not column.dtype.is_numeric() or column.has_nulls():
        return False
    return column[-1] - column[0] == len(column) - 1 and (column.diff()[1:] == 1).all()


def _holds_image_paths(column: pl.Series) -> bool:
    if column.dtype != pl.String or "." not in (column[0] or "."):
        return False
    first = column.head(20).drop_nulls()
    return 2 * first.str.strip_chars().str.contains(IMAGE_PATH).sum() > len(first)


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
    if None in texts:
        raise table.refuse(texts.index(None), paths, "is empty. Every row needs an image path.")
    if (root := _root(table, paths, folder)) is None:
        raise table.refuse(0, paths, f"names {texts[0]!r}, which is not in {folder.resolve()}.")
    images = [root / _as_path(text) for text in filter(None, texts)]
    return Dataset(table.name, None, y, np.array(texts, dtype=object), images=images)


def _warn_left_out(table: Table, columns: list[str], reason: str) -> None:
    warnings.warn(
        f"{table.name}: not used as features: {listed(columns)} ({reason}).", stacklevel=2
    )
