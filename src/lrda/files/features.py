"""A table's features: those that it suggests itself, or those that the source has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lrda.errors import InputError
from lrda.estimators.column_survey import reason_in_name, survey_columns
from lrda.files.dataset import Layout
from lrda.files.table import Table
from lrda.tables.cells import Values, as_block, as_frame, guess_values, kinds_of, read_values
from lrda.tables.named import Kind, Named, find_columns, require_enough_shared
from lrda.tables.names import placeholders
from lrda.tables.stored import StoredRows

AllRows = Callable[[Mapping[str, Kind]], StoredRows]
"""For a table that is only the first rows of a file: these columns of the whole file."""


@dataclass(frozen=True)
class Features:
    values: Values
    """By the table's own names, in the source's order."""
    names: list[str] | None
    """The source's names for them. None where they are matched by position."""
    left_out: dict[str, str]
    texts: Sequence[str] = ()
    """Those of `values` that hold free text, where the table chose them itself."""
    block: Any = None
    """`values` as a matrix or frame, where choosing them has built it already."""


def find_features(
    table: Table, columns: Sequence[str], like: Layout | None, all_rows: AllRows | None
) -> Features:
    """The features among `columns`. An index is never one."""
    index = {name: "index" for name in columns if name in table.index}
    features = _matched(table, [name for name in columns if name not in index], like, all_rows)
    return replace(features, left_out=index | features.left_out)


def _matched(
    table: Table, columns: Sequence[str], like: Layout | None, all_rows: AllRows | None
) -> Features:
    if like is None or like.width is None:
        return _suggested(table, columns, all_rows)
    names = list(like.names or placeholders(like.width))
    kinds = like.kinds or dict.fromkeys(names, "number")
    if like.names and table.has_header:
        found = {name: columns[at] for name, at in find_columns(list(kinds), columns).items()}
        lacking = [name for name in kinds if name not in found]
        require_enough_shared(lacking, len(kinds), table.name, table.cells.columns)
    else:
        ordered = [column for column in columns if not reason_in_name(column)]
        if len(ordered) != len(names):
            own = _suggested(table, columns, all_rows)
            if like.kinds is None:
                return Features(own.values, None, own.left_out)  # Vectors may make up the width.
            if len(ordered := list(own.values)) != len(names):
                raise InputError(
                    f"{table.name} has {len(ordered)} features, but the source has {len(names)}."
                )
        found = dict(zip(names, ordered, strict=True))
        # Columns that a model does not use still hold the others in their places.
        kinds = {name: kinds.get(name, "category") for name in names}
    wanted = {found[name]: kinds[name] for name in found}
    table = table.with_text(column for column, kind in wanted.items() if kind != "number")
    values = read_values(table.cells, wanted, table.refuse)
    unused = {column: "not in the source" for column in columns if column not in values}
    return Features(values, list(found) if like.names else None, unused)


def _suggested(table: Table, columns: Sequence[str], all_rows: AllRows | None) -> Features:
    reasons = {name: why for name in columns if (why := reason_in_name(name))}
    values = guess_values(
        table.cells, [name for name in columns if name not in reasons], table.refuse
    )
    texts, finished = [], None
    if values:
        has_vectors = any(
            np.ndim(cells) > 1 for cells in values.values() if type(cells) is np.ndarray
        )
        block = as_frame(values) if has_vectors else as_block(values)
        encoding = survey_columns({table.name: Named(block, list(values))}, {}, with_text=True)
        if all_rows and (encoding.left_out or set(encoding.kinds.values()) != {"number"}):
            whole = Named(all_rows(kinds_of(values)), list(values))
            encoding = survey_columns({table.name: whole}, {}, with_text=True)
        if table.has_header and not (has_vectors or encoding.left_out):
            finished = block
        reasons |= encoding.left_out
        texts = [name for name, kind in encoding.kinds.items() if kind == "text"]
    values = {name: cells for name, cells in values.items() if name not in reasons}
    left_out = {name: reasons.get(name, "unusable type") for name in columns if name not in values}
    return Features(values, list(values) if table.has_header else None, left_out, texts, finished)
