"""What `audit` reads: predictions, and its own filled-in lists. Either may be columns in memory."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from lrda.errors import InputError
from lrda.files.label_files import TARGET
from lrda.files.labels import is_labelled, spelled_like
from lrda.files.outcomes import read_numbers
from lrda.files.places import Place
from lrda.files.reading import read_table
from lrda.numerics.audit import Population
from lrda.tables.names import LABEL, first_match, listed, spelling_key
from lrda.workflow.label_lists import DRAW, SEED
from lrda.workflow.output_rows import OutputRows

if TYPE_CHECKING:
    from lrda.files.table import Table

Columns = Place | Mapping[str, Any]
"""A file, or columns by name, as in a dict or a data frame."""

_VALUE = "value"
_ROUNDING = 1e-6
_USUAL_CONFIDENCE = 0.8
_CONFIDENCE_DECIMALS = 4
"""As in a CSV file, so that predictions give the same draw before and after they are written."""


@dataclass(frozen=True)
class Values:
    """Predicted numbers."""

    predicted: np.ndarray
    intervals: np.ndarray | None


@dataclass(frozen=True)
class Predictions:
    name: str
    rows: OutputRows
    """All rows. Those without a prediction are not `readable`, and not in `population`."""
    classes: list[str]
    """Empty if the predictions are values."""
    population: Population | Values

    def draw(self, seed: int) -> np.ndarray:
        """The rows of `population`, in the order of checking."""
        # Tied to the predictions, so that a list cannot vouch for a model that was trained on it.
        digest = hashlib.sha256(self._pattern().astype("<i8").tobytes()).digest()
        rng = np.random.default_rng([seed, *digest])
        if isinstance(self.population, Values):
            return rng.permutation(len(self.population.predicted))
        return self.population.draw(rng)

    def _pattern(self) -> np.ndarray:
        """What stays when a spreadsheet respells classes, or rounds values."""
        predicted = self.population.predicted
        if isinstance(self.population, Values):
            return np.diff(predicted) > _ROUNDING * np.abs(predicted).max()
        _, first, codes = np.unique(predicted, return_index=True, return_inverse=True)
        return first[codes]


@dataclass
class Answers:
    """What filled-in lists say. Draws count from 0 here, and from 1 in a list."""

    seed: int
    order: np.ndarray
    truth: dict[int, float] = field(default_factory=dict)
    """The class code, or the value, for each draw that has a label."""


def read_predictions(predictions: Columns, more_classes: Sequence[object]) -> Predictions:
    """Only `label` or `value` is needed: rows are numbered without `id`, and alike otherwise."""
    table = _as_table(predictions, "The predictions")
    columns = table.cells.columns
    if first_match([_VALUE], columns) and not first_match([LABEL], columns):
        if more_classes:
            raise InputError(f"--class names a class, but {table.name} holds predicted numbers.")
        return _read_values(table)
    labels = _labels(table)
    if labels is None:
        raise InputError(f"{table.name} holds no prediction: its column {LABEL!r} is empty.")
    predicted = is_labelled(labels)
    classes = sorted(set(labels[predicted]), key=_numbers_first)
    if more_classes:
        spelled = spelled_like(np.array(list(map(str, more_classes)), object), classes)
        classes = list(dict.fromkeys([*classes, *filter(None, () if spelled is None else spelled)]))
    code_of = {name: code for code, name in enumerate(classes)}
    codes = np.fromiter(map(code_of.__getitem__, labels[predicted]), np.intp)
    population = Population(codes, _confidences(table, predicted), len(classes))
    return Predictions(table.name, _rows(table, predicted), classes, population)


def _read_values(table: Table) -> Predictions:
    values = _values(table, _VALUE)
    if not (predicted := ~np.isnan(values)).any():
        raise InputError(f"{table.name} holds no prediction: its column {_VALUE!r} is empty.")
    intervals = None
    if first_match(["lower", "upper"], table.cells.columns):
        intervals = np.column_stack([_values(table, "lower"), _values(table, "upper")])
        if (is_bad := predicted & ~(intervals[:, 0] <= intervals[:, 1])).any():
            raise table.refuse(int(is_bad.argmax()), "lower", "and 'upper' are no interval.")
        intervals = intervals[predicted]
    return Predictions(
        table.name, _rows(table, predicted), [], Values(values[predicted], intervals)
    )


def _rows(table: Table, predicted: np.ndarray) -> OutputRows:
    ids, targets = (
        np.array(table.texts(column), object)
        if (column := first_match([name], table.cells.columns))
        else None
        for name in ("id", TARGET)
    )
    return OutputRows(np.arange(len(predicted)) if ids is None else ids, predicted, targets)


def read_answers(lists: Sequence[Columns], predictions: Predictions, seed: int | None) -> Answers:
    """Check every row of `lists` against the draw that it claims to be from."""
    tables = [_as_table(each, "The list") for each in lists]
    if seed is None:
        seed = _counts(tables[0], SEED)[0] if tables else 0
    answers = Answers(seed, predictions.draw(seed))
    for table in tables:
        draws = _verified_draws(table, predictions, answers)
        given = (
            _class_codes(table, predictions.classes)
            if predictions.classes
            else _values(table, LABEL)
        )
        for row in np.flatnonzero(~np.isnan(given)).tolist():
            if (earlier := answers.truth.setdefault(draws[row], given[row])) != given[row]:
                label, other = (
                    predictions.classes[int(each)] if predictions.classes else float(each)
                    for each in (given[row], earlier)
                )
                raise table.refuse(
                    row, LABEL, f"holds {label!r} for a row that already has {other!r}."
                )
    return answers


def _class_codes(table: Table, classes: list[str]) -> np.ndarray:
    """NaN for a row without a label."""
    codes, labels = np.full(table.cells.height, np.nan), _labels(table)
    labels = None if labels is None else spelled_like(labels, classes)
    for row, label in enumerate(() if labels is None else labels):
        if label in classes:
            codes[row] = classes.index(label)
        elif label is not None:
            raise table.refuse(
                row,
                LABEL,
                f"holds {label!r}, which is none of the classes {listed(classes)}. "
                f"Correct it, or pass --class {label!r} for a class that was never predicted.",
            )
    return codes


def _values(table: Table, name: str) -> np.ndarray:
    """NaN for an empty cell."""
    cells = table.texts(_column(table, name))
    problem = "holds {!r}, which is not a number like 1234.5."
    return read_numbers(cells, lambda row: table.refuse(row, name, problem.format(cells[row])))


def _verified_draws(table: Table, predictions: Predictions, answers: Answers) -> list[int]:
    ids = predictions.rows.ids[predictions.rows.readable]
    draws = [number - 1 for number in _counts(table, DRAW)]
    lines = zip(draws, _counts(table, SEED), table.texts(_column(table, "id")), strict=True)
    for row, (draw, seed, given_id) in enumerate(lines):
        if seed != answers.seed:
            raise table.refuse(row, SEED, f"is {seed}, but this audit's seed is {answers.seed}.")
        if not 0 <= draw < len(ids):
            raise table.refuse(
                row, DRAW, f"is {draw + 1}, but the predictions have {len(ids)} rows."
            )
        drawn_id = ids[answers.order[draw]]
        if spelling_key(given_id or "") != spelling_key("" if drawn_id is None else str(drawn_id)):
            raise table.refuse(
                row,
                "id",
                f"holds {given_id!r}, but draw {draw + 1} from {predictions.name} is "
                f"{str(drawn_id)!r}. The cell was changed, or the list is from other predictions.",
            )
    return draws


def _numbers_first(name: str) -> tuple[bool, Any, str]:
    key = spelling_key(name)
    return isinstance(key, str), key, name


def _as_table(columns: Columns, name: str) -> Table:
    if isinstance(columns, str | os.PathLike):
        return read_table(columns, ("id", LABEL, "confidence", _VALUE, DRAW, SEED))

    from lrda.files.table import table_from_frame
    from lrda.tables.frames import from_columns

    try:
        vectors = [np.asarray(columns[key], object) for key in columns]
        if len({len(vector) for vector in vectors}) > 1:
            raise ValueError("they differ in length")
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"{name} must be a file, or named columns of one length ({error})."
        ) from None
    return table_from_frame(from_columns(vectors, list(map(str, columns))), name)


def _column(table: Table, name: str) -> str:
    if found := first_match([name], table.cells.columns):
        return found
    why = " Only a list that audit drew is a fair sample." if name in (DRAW, SEED) else ""
    raise InputError(
        f"{table.name} has no column {name!r}. Its columns: {listed(table.cells.columns)}.{why}"
    )


def _labels(table: Table) -> np.ndarray | None:
    from lrda.files.columns import labels_in  # It imports Polars.

    return labels_in(table, _column(table, LABEL))


def _numbers(table: Table, column: str) -> np.ndarray:
    """NaN for a cell that is none."""
    texts = table.cells[column].cast(str).str.strip_chars().str.replace(",", ".")
    return texts.cast(float, strict=False).to_numpy()


def _counts(table: Table, name: str) -> list[int]:
    numbers = _numbers(table, _column(table, name))
    is_count = np.isfinite(numbers) & (numbers >= 0) & (numbers == np.floor(numbers))
    if not is_count.all():
        raise table.refuse(int(is_count.argmin()), name, "must keep the number that audit wrote.")
    return list(map(int, numbers))


def _confidences(table: Table, predicted: np.ndarray) -> np.ndarray:
    column = first_match(["confidence"], table.cells.columns)
    if column is None:
        return np.full(predicted.sum(), _USUAL_CONFIDENCE)
    confidence = _numbers(table, column).round(_CONFIDENCE_DECIMALS)
    if (is_bad := predicted & ~((confidence >= 0) & (confidence <= 1))).any():
        raise table.refuse(int(is_bad.argmax()), column, "holds no number from 0 to 1.")
    return confidence[predicted]
