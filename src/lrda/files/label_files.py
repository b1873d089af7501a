"""Labels kept apart from their rows: a filled-in list of ids, or one label for each row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lrda.errors import InputError
from lrda.files.arrays import label_vector, read_numpy
from lrda.files.dataset import Dataset, Roles
from lrda.files.labels import in_pieces, labels_as_text
from lrda.files.places import Place, split_place
from lrda.files.reading import read_table
from lrda.tables.names import ID_NAMES, LABEL, first_match, listed, spelling_key

TARGET = "target"
"""The column that tells the rows of several targets apart."""
ROW_NUMBER = "row_number"
"""The column that tells rows of one id apart. The first row of a target is 1."""


@dataclass(frozen=True)
class LabelFile:
    """Labels as text, None where the cell is empty."""

    name: str
    labels: Sequence[str | None]
    ids: Sequence[str | None] | None = None
    targets: Sequence[str | None] | None = None
    row_numbers: Sequence[str | None] | None = None
    lines: Sequence[int] = ()
    """With ids: the number that a spreadsheet shows beside each label."""


def read_label_file(place: Place, roles: Roles, n_rows: int | None = None) -> LabelFile:
    """Read a table of ids and labels, or a .npy vector or bare list of `n_rows` labels."""
    file, name = split_place(place)[0], str(place)
    if file.suffix.lower() == ".npy" and file.is_file():
        vector = label_vector(read_numpy(file)["X"], name)
        return LabelFile(name, _filled(labels_as_text(vector), len(vector)))

    from lrda.files.columns import find_id_column, labels_in  # It imports Polars.

    wanted = [LABEL, *([roles.label] if roles.label else []), "labels"]
    table = read_table(place, [*wanted, *ID_NAMES])
    columns, height = table.cells.columns, table.cells.height
    label = first_match(wanted, columns)
    if len(columns) == 1:
        labels = _filled(labels_in(table, columns[0]), height)
        # In a bare list of words, only the count tells whether the first is a header.
        is_label = table.has_header and not label and height + 1 == n_rows
        return LabelFile(name, [columns[0], *labels] if is_label else labels)
    if label is None:
        raise InputError(f"{name} has no column {wanted[-2]!r}. Its columns: {listed(columns)}.")
    others = [column for column in columns if column != label]
    id_column = first_match([roles.id or ""], others) or find_id_column(table, None, others)
    named = id_column, first_match([TARGET], others), first_match([ROW_NUMBER], others)
    ids, targets, numbers = (table.texts(column) if column else None for column in named)
    labels = _filled(labels_in(table, label), height)
    return LabelFile(name, labels, ids, targets, numbers, table.rows.tolist())


def labels_for(datasets: Sequence[Dataset], file: LabelFile) -> np.ndarray:
    """One label or None for each row of `datasets`, matched by id or else by position."""
    n_rows = sum(map(len, datasets))
    if file.ids is None:
        if len(file.labels) != n_rows:
            raise InputError(
                f"{file.name} has {len(file.labels)} labels for {n_rows} rows, and no id column."
            )
        return np.array(file.labels, dtype=object)
    ids = {at: file.ids[at] or "" for at, label in enumerate(file.labels) if label}
    rows = _rows_by_id(datasets, ids.values(), str)
    if file.row_numbers or len(rows) < len(set(ids.values())):
        rows = _rows_by_id(datasets, ids.values(), spelling_key)
    labels = np.full(n_rows, None, dtype=object)
    names = {dataset.name for dataset in datasets}
    for at, id in ids.items():
        where = f"{file.name}, row {file.lines[at]}"
        target = file.targets and file.targets[at]
        if target is not None and target not in names:
            raise InputError(f"{where} labels a row of {target}, which is not a target here.")
        alike = [row for row in rows.get(spelling_key(id), ()) if target in (None, row.dataset)]
        number = spelling_key(file.row_numbers[at] or "") if file.row_numbers else None
        found = (
            [row for row in alike if row.number == number]
            or [row for row in alike if row.id == id]
            or alike
        )
        if len(found) != 1:
            numbers = listed([row.number for row in found])
            raise InputError(
                f"{where} labels the id {id!r}, which names {len(found) or 'no'} rows of "
                f"{listed(sorted(names))}."
                + (f" Say which in a column {ROW_NUMBER!r}: {numbers}." if found else "")
            )
        if labels[found[0].pooled] not in (None, file.labels[at]):
            raise InputError(f"{where} gives the id {id!r} two different labels.")
        labels[found[0].pooled] = file.labels[at]
    return labels


def needs_row_numbers(ids: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether an id at `chosen` is empty or like another, as 007 is once a spreadsheet saves it."""
    if ids.dtype.kind in "iu":
        return int(np.isin(ids, ids[chosen]).sum()) > len(chosen)
    keys = {spelling_key(_id_text(id)) for id in ids[chosen]}
    return "" in keys or sum(spelling_key(_id_text(id)) in keys for id in ids) > len(chosen)


class _Match(NamedTuple):
    id: str
    dataset: str
    number: int
    """Within the dataset, from 1."""
    pooled: int


def _rows_by_id(
    datasets: Sequence[Dataset], wanted: Iterable[str], key: Callable[[str], Hashable]
) -> dict[Hashable, list[_Match]]:
    """The rows whose id has the `key` of a wanted one, by `spelling_key`."""
    keys, rows, first = set(map(key, wanted)), defaultdict(list), 0
    for dataset in datasets:
        for piece, ids in in_pieces(dataset.ids):
            for row, id in enumerate(map(_id_text, ids), piece.start):
                if key(id) in keys:
                    rows[spelling_key(id)].append(_Match(id, dataset.name, row + 1, first + row))
        first += len(dataset)
    return rows


def _id_text(id: object) -> str:
    return "" if id is None else str(id)


def _filled(labels: np.ndarray | None, n_rows: int) -> list[str | None]:
    return [None] * n_rows if labels is None else labels.tolist()
