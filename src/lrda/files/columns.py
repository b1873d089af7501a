"""Telling a table's columns apart: the label, the id, image paths, features and the rest."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.dataset import Dataset, Layout, Roles
from lrda.files.features import AllRows, Features, find_features
from lrda.files.labels import labels_as_text
from lrda.files.table import Table, typed_texts
from lrda.tables.cells import Values, as_block, kinds_of
from lrda.tables.named import Kind
from lrda.tables.names import (
    ID_NAMES,
    IMAGE_PATH,
    LABEL,
    first_match,
    listed,
    listed_by_reason,
    matcher,
    may_be_id_name,
    name_key,
    placeholders,
)

_MOST_NOTES_ON_IMAGES = 15
"""Beside image paths, this many numeric columns are notes (width, height); more are features."""
_JUDGED_COLUMNS, _JUDGED_ROWS = 100, 1000


class Chosen(NamedTuple):
    """The columns in each role, as the table spells them."""

    label: str | None
    id: str | None
    domain: str | None
    weight: str | None
    features: dict[str, Kind]


def choose_columns(
    table: Table, folder: Path, roles: Roles, like: Layout | None, all_rows: AllRows | None = None
) -> tuple[Dataset, Chosen]:
    """The rows of `table`, and the columns they came from. Image paths are relative to `folder`."""
    columns = table.cells.columns
    match = matcher(columns)
    if like is None and (absent := [name for name in roles.ignore if not match(name)]):
        raise InputError(f"{table.name} has no column {listed(absent)} to ignore.")
    domain, weight = (name and match(name) for name in (roles.domain, roles.weight))
    ignored = {domain, weight, *map(match, roles.ignore)}
    columns = [name for name in columns if name not in ignored]
    paths = _paths_column(table, columns)
    label = _label_column(table, roles, like, paths)
    likely_ids = [match(roles.id or ""), *filter(may_be_id_name, columns)]
    table = table.with_text([label, domain, weight, *likely_ids])
    taken = {label, *map(match, (like and table.has_header and like.names) or ())}
    id_column = find_id_column(table, roles.id, [name for name in columns if name not in taken])
    id_column = id_column or paths
    others = [name for name in columns if name not in (label, id_column)]
    features = Features({}, None, {})
    shows_images = bool(paths and _wants_images(table, paths, folder, like))
    if not (shows_images and len(others) <= _MOST_NOTES_ON_IMAGES):
        features = find_features(table, others, like, all_rows)
    kinds = kinds_of(features.values)
    n_numbers = list(kinds.values()).count("number")
    if paths and (not kinds or (shows_images and n_numbers <= _MOST_NOTES_ON_IMAGES)):
        dataset, id_column, kinds = _images(table, paths, folder), paths, {}
        left_out = dict.fromkeys(others, f"the images in {paths!r} are used instead")
    else:
        dataset, left_out = _table(table, features, id_column), features.left_out
    if left_out:
        warnings.warn(
            f"{table.name}: not used as features: {listed_by_reason(left_out)}.", stacklevel=2
        )
    dataset = replace(
        dataset,
        y=None if label is None else labels_in(table, label),
        domains=labels_in(table, domain) if domain else None,
        weights=labels_in(table, weight) if weight else None,
        label_column=label,
        columns=columns if table.has_header else (),
        left_out=left_out,
        has_decimal_commas=table.has_decimal_commas or _has_decimal_commas(table, kinds),
    )
    return dataset, Chosen(label, id_column, domain, weight, kinds)


def typed_columns(roles: Roles, like: Layout | None, header: Sequence[str]) -> set[int]:
    """Those that `choose_columns` is likely to need as text. A wrong guess only costs time."""
    kinds = (like and like.kinds) or {}
    others = [name for name, kind in kinds.items() if kind != "number"]
    named = [LABEL, "labels", roles.label, roles.id, roles.domain, roles.weight, *roles.ignore]
    keys = {name_key(name) for name in named + others if name}
    places = {roles.label, str(len(header)) if roles.label == "last" else None}
    return {
        at
        for at, name in enumerate(header)
        if name_key(name) in keys or may_be_id_name(name) or str(at + 1) in places
    } | ({0} if header[-1] and not header[0] else set())  # a saved index


def feature_block(values: Values, names: Sequence[str] | None) -> Any:
    """A matrix, or a frame whose columns have these names."""
    return as_block(dict(zip(names or placeholders(len(values)), values.values(), strict=True)))


def _table(table: Table, features: Features, id_column: str | None) -> Dataset:
    if not features.values:
        found = listed_by_reason(features.left_out) or listed(table.cells.columns)
        raise InputError(
            f"{table.name} has no column of numbers, categories, dates, prose or image paths. "
            f"It has {found}."
        )
    X = feature_block(features.values, features.names) if features.block is None else features.block
    ids = np.arange(len(X)) if id_column is None else np.array(table.texts(id_column), dtype=object)
    if X.shape[1] != len(features.values):
        return Dataset(table.name, X, None, ids)
    own = list(features.values)
    names = dict(zip(own, features.names or placeholders(len(own)), strict=True))
    texts = [names[column] for column in features.texts]
    return Dataset(
        table.name, X, None, ids, features.names, text_columns=texts, feature_columns=own
    )


def _has_decimal_commas(table: Table, kinds: dict[str, Kind]) -> bool:
    """These cells were read as numbers, so a comma that no point follows is a decimal mark."""
    numbers = [name for name, kind in kinds.items() if kind == "number"][:_JUDGED_COLUMNS]
    columns = (table.cells.get_column(name).alias("cells") for name in numbers)
    typed = [column.head(_JUDGED_ROWS) for column in columns if column.dtype == pl.String]
    return bool(typed) and pl.concat(typed).str.contains(r",[^.]*$").any()


def labels_in(table: Table, column: str) -> np.ndarray | None:
    """One column as labels."""
    cells = table.cells[column]
    if cells.dtype.is_nested():
        raise table.refuse(0, column, "holds several values. Give one label a row.")
    if cells.dtype != pl.String:
        return labels_as_text(cells.to_list())
    cells = cells.cast(pl.Categorical)
    distinct = cells.unique()
    if (labels := labels_as_text(typed_texts(distinct))) is None:
        return None
    rows, own = (
        each.to_physical().cast(int).fill_null(-1).to_numpy() for each in (cells, distinct)
    )
    by_code = np.empty(own.max() + 2, object)
    by_code[own] = labels
    return by_code[rows]


def find_id_column(table: Table, chosen: str | None, columns: list[str]) -> str | None:
    """The chosen column, `id`, or one that is named like an id and tells the rows apart."""
    if chosen and not first_match([chosen], columns):
        warnings.warn(f"{table.name} has no id column {chosen!r}.", stacklevel=2)
    named = first_match([chosen, "id"] if chosen else ["id"], columns)
    if named and not _is_flat(table.cells[named].dtype):
        raise table.refuse(0, named, "holds neither text nor a number, so it is no id.")
    if named:
        return named
    named_so = [name for name in columns if may_be_id_name(name) or name in table.index]
    likely = [name for name in named_so if _names_rows(table.cells[name])]
    return first_match(ID_NAMES, likely) or next(iter(likely), None)


def _is_flat(dtype: pl.DataType) -> bool:
    return not (dtype.is_nested() or dtype in (pl.Binary, pl.Duration))


def _names_rows(column: pl.Series) -> bool:
    if not (_is_flat(column.dtype) and column.n_unique() == len(column)):
        return False
    numbers = column.cast(pl.String).cast(pl.Float64, strict=False)
    return not (numbers != numbers.floor()).any()


def _label_column(table: Table, roles: Roles, like: Layout | None, paths: str | None) -> str | None:
    columns = table.cells.columns
    named = first_match([roles.label] if roles.label else [LABEL, "labels"], columns)
    if not table.has_header and paths and len(columns) == 2:
        return next(name for name in columns if name != paths)
    if not table.has_header and like and _has_no_room_for_labels(len(columns), like):
        return None
    if named or not (position := roles.label or table.usual_label):
        return named
    by_position = {str(at): name for at, name in enumerate(columns, start=1)}
    found = by_position.get(position, columns[-1] if position == "last" else None)
    # In a table without labels, that place may be a feature's.
    return None if first_match([found or ""], (like and like.names) or ()) else found


def _has_no_room_for_labels(n_columns: int, like: Layout) -> bool:
    """Without a header, a table has the source's features alone, or its unused columns too."""
    return like.width is not None and n_columns - like.width in (0, like.n_unused)


def _paths_column(table: Table, columns: list[str]) -> str | None:
    """The first column that starts with the names of image files."""
    head = table.cells.head(5).to_dict(as_series=False)
    is_path = re.compile(IMAGE_PATH).search
    for name in columns:
        texts = [cell.strip() for cell in head[name] if isinstance(cell, str)]
        if 2 * len([*filter(is_path, texts)]) > len(texts):
            return name
    return None


def _wants_images(table: Table, paths: str, folder: Path, like: Layout | None) -> bool:
    return like.width is None if like else _root(table, paths, folder) is not None


def _root(table: Table, paths: str, folder: Path) -> Path | None:
    """The table's own folder or else the current one, whichever holds the first images."""
    first = [_as_path(text) for text in table.texts(paths)[:20] if text]
    roots = (root for root in (folder, Path()) if any((root / path).is_file() for path in first))
    return next(roots, None)


def _as_path(text: str) -> Path:
    return Path(text.replace("\\", "/"))


def _images(table: Table, paths: str, folder: Path) -> Dataset:
    texts = table.texts(paths)
    for row, text in enumerate(texts):
        if not (text and "." in text):
            raise table.refuse(row, paths, f"holds {text or ''!r}, which is not an image's path.")
    if (root := _root(table, paths, folder)) is None:
        raise table.refuse(0, paths, f"names {texts[0]!r}, which is not in {folder.resolve()}.")
    images = [root / _as_path(text) for text in filter(None, texts)]
    return Dataset(table.name, None, None, np.array(texts, dtype=object), images=images)
