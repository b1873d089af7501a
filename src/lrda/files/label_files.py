"""Labels kept apart from their rows: a filled-in list of ids, or one label for each row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from lrda.errors import InputError
from lrda.files.arrays import label_vector, read_numpy
from lrda.files.dataset import Dataset, Roles
from lrda.files.labels import in_pieces, labels_as_text, spelling_key
from lrda.files.names import ID_NAMES, LABEL, first_match, listed, matcher
from lrda.files.places import Place, split_place
from lrda.files.reading import read_table

TARGET = "target"
"""The column that tells the rows of several targets apart."""


@dataclass(frozen=True)
class LabelFile:
    """Labels as text, None where the cell is empty."""

    name: str
    labels: Sequence[str | None]
    ids: Sequence[str | None] | None = None
    targets: Sequence[str | None] | None = None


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
    target = first_match([TARGET], others)
    return LabelFile(
        name,
        _filled(labels_in(table, label), height),
        table.texts(id_column) if id_column else None,
        table.texts(target) if target else None,
    )


def labels_for(datasets: Sequence[Dataset], file: LabelFile) -> np.ndarray:
    """One label or None for each row of `datasets`, matched by id or else by position."""
    n_rows = sum(map(len, datasets))
    if file.ids is None:
        if len(file.labels) != n_rows:
            raise InputError(
                f"{file.name} has {len(file.labels)} labels for {n_rows} rows, and no id column."
            )
        return np.array(file.labels, dtype=object)
    wanted = {id or "" for id, label in zip(file.ids, file.labels, strict=True) if label}
    rows = _rows_by_id(datasets, wanted, str)
    if len(rows) < len(wanted):
        rows = _rows_by_id(datasets, wanted, spelling_key)
    match = matcher(rows, spelling_key)
    labels = np.full(n_rows, None, dtype=object)
    targets = file.targets or [None] * len(file.ids)
    names = {dataset.name for dataset in datasets}
    for given_id, label, target in zip(file.ids, file.labels, targets, strict=True):
        if label is None:
            continue
        if target is not None and target not in names:
            raise InputError(f"{file.name} labels rows of {target}, which is not a target here.")
        candidates = rows.get(match(given_id or "") or "", ())
        found = [row for name, row in candidates if target in (None, name)]
        if len(found) != 1:
            raise InputError(
                f"{file.name} labels the id {given_id!r}, which names {len(found) or 'no'} rows "
                f"of {listed(sorted(names))}."
            )
        if labels[found[0]] not in (None, label):
            raise InputError(f"{file.name} gives the id {given_id!r} two different labels.")
        labels[found[0]] = label
    return labels


def _rows_by_id(
    datasets: Sequence[Dataset], wanted: set[str], key: Callable[[str], Hashable]
) -> dict[str, list[tuple[str, int]]]:
    """The dataset and pooled row number of each id that is like a wanted one."""
    keys, rows, first = set(map(key, wanted)), defaultdict(list), 0
    for dataset in datasets:
        for piece, ids in in_pieces(dataset.ids):
            for row, id in enumerate(map(str, ids), first + piece.start):
                if key(id) in keys:
                    rows[id].append((dataset.name, row))
        first += len(dataset)
    return rows


def _filled(labels: np.ndarray | None, n_rows: int) -> list[str | None]:
    return [None] * n_rows if labels is None else labels.tolist()
