"""`--corrected`: the target's own table, with its measurements in the source's units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.estimators.lrda import LRDA
from lrda.estimators.method_names import method_name
from lrda.files import Dataset
from lrda.files.label_files import TARGET
from lrda.files.parquet_parts import ParquetParts
from lrda.files.places import Place
from lrda.files.predictions import separator_for
from lrda.files.reading import is_parquet, is_table_file, is_workbook
from lrda.files.whole_tables import Style, check_columns, write_pieces
from lrda.numerics.arrays import dense
from lrda.numerics.lrda.kind import are_directions
from lrda.numerics.lrda.settings import DomainRows
from lrda.numerics.lrda.views import DIRECTION_VIEWS
from lrda.progress import track
from lrda.tables.named import as_named
from lrda.tables.names import LABEL, listed, made_unique, placeholders
from lrda.tables.replacing import with_numbers
from lrda.tables.stored import schema_of
from lrda.workflow.answers import is_regressor
from lrda.workflow.own_tables import Origin
from lrda.workflow.reading import Reading
from lrda.workflow.scoring import sample

_CELLS_AT_ONCE = 2**21
_JUDGED_ROWS = 1000


class CorrectedTable:
    """Made before a fit, so that what cannot be written is refused then."""

    def __init__(
        self, path: Place, model: Any, targets: Sequence[Dataset], reading: Reading
    ) -> None:
        if not (isinstance(model, LRDA) or is_regressor(model)):
            raise InputError(
                f"The method {method_name(model)} cannot correct a table. The method lrda can."
            )
        self._path, self._model = path, model
        self._targets = [_Target(Origin.of(target), reading) for target in targets]
        heads = [each.cells(0, 1) for each in self._targets]
        check_columns(path, heads[0])
        for each, head in zip(self._targets, heads, strict=True):
            if odd := sorted(set(head.columns) ^ set(heads[0].columns)):
                raise InputError(
                    f"--corrected writes one table, but {each.origin.name} differs from the first "
                    f"target in the column {listed(odd)}. Save the model, and correct each target "
                    "with lrda predict."
                )
        self._columns = heads[0].columns

    def write(self, path: Place, domains: Sequence[dict[str, int]]) -> None:
        """`domains` holds the keywords that tell the fitted model which target each is."""
        pairs = list(zip(self._targets, domains, strict=True))
        # Settled first, since a column has one type in all pieces.
        replaced = set().union(*(self._changed(*pair) for pair in pairs))
        if not separator_for(self._path):
            replaced.update(*(each.numbers_as_text for each in self._targets))
        pieces = (piece for pair in pairs for piece in self._pieces(*pair, replaced))
        write_pieces(path, pieces, self._targets[0].style)

    def _changed(self, target: _Target, domain: dict[str, int]) -> set[str]:
        changed: set[str] = set()
        for start, stop in target.ranges:
            before, after = self._numbers(target, start, stop, domain)
            changed |= {
                name for name in before if not np.array_equal(before[name], after[name], True)
            }
            if len(changed) == len(before):
                break
        return changed

    def _pieces(
        self, target: _Target, domain: dict[str, int], replaced: set[str]
    ) -> Iterator[pl.DataFrame]:
        for start, stop in track(target.ranges, "Writing the corrected table", len(target.ranges)):
            numbers = self._numbers(target, start, stop, domain)[1]
            cells = target.cells(start, stop)[self._columns]
            new = {
                at: numbers[name]
                for at, name in enumerate(self._columns)
                if name in replaced and name in numbers
            }
            cells = with_numbers(cells, new)
            if len({each.origin.name for each in self._targets}) > 1:
                name = made_unique([*self._columns, TARGET])[-1]
                cells = cells.with_columns(pl.lit(target.origin.name).alias(name))
            yield cells

    def _numbers(
        self, target: _Target, start: int, stop: int, domain: dict[str, int]
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The columns of numbers by their own names, as they are and corrected."""
        X = target.features(start, stop)
        corrected = as_named(self._model.correct(target.origin.target.named(X), **domain)).values
        return target.numbers(X), target.numbers(corrected)


def refuse_directions(model: Any, source: Dataset, target: Dataset) -> None:
    """As the fit will decide it, though from other samples of the rows."""
    if is_regressor(model) or schema_of(source.X) is not None or source.y is None:
        return
    is_refused = model.view in DIRECTION_VIEWS
    if model.view == "auto" and model.estimator is None:
        rows, others = (sample(np.arange(len(each)), _JUDGED_ROWS) for each in (source, target))
        classes, codes = np.unique(source.y[rows], return_inverse=True)
        rng = np.random.default_rng(0)
        judged = DomainRows(source.X[rows], codes)[rng.permutation(len(rows))]
        is_refused = are_directions(
            judged, target.X[others][rng.permutation(len(others))], len(classes)
        )
    if is_refused:
        raise InputError(
            f"--corrected works column by column, but the rows of {source.name} are directions "
            "(pixels, embeddings or counts), which move as a whole. To take them for a table, pass "
            "--set view=table."
        )


@dataclass
class _Target:
    """A target's rows in two forms: as features, and as the cells of its file."""

    origin: Origin
    reading: Reading

    def __post_init__(self) -> None:
        target, file = self.origin.target, self.origin.file
        if target.images is not None:
            raise InputError(f"--corrected needs a table, but {target.name} is images.")
        self._parts = ParquetParts(file) if is_parquet(file) else None
        is_whole = self._parts is None and is_table_file(file)
        self._table = self.origin.table(self.reading) if is_whole else None
        self.style = Style(
            has_header=self._table is None or self._table.has_header,
            has_decimal_commas=target.has_decimal_commas and is_whole and not is_workbook(file),
            was_text_file=is_whole and not is_workbook(file),
        )
        self._names = target.feature_columns
        if not (self._parts or self._table):
            self._names = target.feature_names or placeholders(target.X.shape[1])
        if not self._names:
            raise InputError(
                f"--corrected needs one number a column, but {target.name} holds vectors."
            )
        if not self.numbers(self.features(0, 1)):
            raise InputError(
                f"--corrected changes numbers, and no feature of {target.name} is one."
            )

    @cached_property
    def ranges(self) -> list[tuple[int, int]]:
        n_rows, width = self.origin.target.X.shape
        step = max(_CELLS_AT_ONCE // max(width, self._parts.values_a_row if self._parts else 1), 1)
        return [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]

    @property
    def numbers_as_text(self) -> list[str]:
        return list(self.numbers(self.features(0, 1))) if self._table else []

    def features(self, start: int, stop: int) -> Any:
        X = self.origin.target.X[start:stop]
        return dense(X) if schema_of(X) is None else X

    def numbers(self, X: Any) -> dict[str, np.ndarray]:
        if schema_of(X) is None:
            return dict(zip(self._names, X.T, strict=True))
        return {
            name: column.to_numpy()
            for name, column in zip(self._names, X, strict=True)
            if column.dtype.is_numeric() or column.dtype == pl.Array
        }

    def cells(self, start: int, stop: int) -> pl.DataFrame:
        """An array has no cells beyond its ids, features and labels."""
        rows, target = self.origin.rows[start:stop], self.origin.target
        if self._table:
            return self._table.cells[rows]
        if self._parts:
            pieces, at = [], int(rows[0])
            for table in self._parts.tables(at, int(rows[-1]) + 1, None):
                own = rows[slice(*np.searchsorted(rows, [at, at + len(table.rows)]))]
                pieces.append(table.cells[own - at])
                at += len(table.rows)
            return pl.concat(pieces, how="diagonal_relaxed")
        X = self.features(start, stop)
        cells = pl.DataFrame(dict(zip(self._names, X if schema_of(X) else X.T, strict=True)))
        id_name, label_name = made_unique([*self._names, "id", LABEL])[-2:]
        cells.insert_column(0, pl.Series(id_name, target.ids[start:stop].tolist()))
        if target.y is not None:
            cells = cells.hstack([pl.Series(label_name, target.y[start:stop].tolist(), pl.String)])
        return cells
