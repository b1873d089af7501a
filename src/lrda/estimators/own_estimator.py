"""Fitting and asking the scikit-learn estimator that the user gives as `estimator`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.utils import get_tags

from lrda.errors import InputError
from lrda.estimators.coders import Levels
from lrda.estimators.encoding import Encoding
from lrda.numerics.arrays import softmax
from lrda.numerics.lrda.table.own_model import Learner
from lrda.tables.names import listed

OTHER_LEVEL = "(other)"
_FEWEST_OTHER_ROWS = 5


def learner_for(
    estimator: Any, encoding: Encoding | None, classes: np.ndarray | None
) -> Learner | None:
    """Without `classes`, of a regressor."""
    if estimator is None:
        return None
    is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    kind = "regressor" if classes is None else "classifier"
    if not is_instance or get_tags(estimator).estimator_type != kind:
        raise InputError(f"estimator must be a scikit-learn {kind}; got {estimator!r}.")
    parts = [
        part for part in estimator.get_params().values() if isinstance(part, ColumnTransformer)
    ]
    if parts and encoding is not None:
        _require_same_positions(parts[0], encoding)
    fit = partial(_fitted, estimator, encoding if parts else None, classes)
    return Learner(fit, get_tags(estimator).input_tags.allow_nan)


@dataclass(frozen=True)
class _Frames:
    """Encoded rows as a frame of the source's own numbers and categories."""

    encoding: Encoding
    stand_ins: dict[str, tuple[str, str]]
    """For each category: the level for a gap, and that for any level without a column."""

    @classmethod
    def fit(cls, encoding: Encoding, rows: np.ndarray) -> _Frames:
        stand_ins, origins = {}, encoding.origins
        for at, name in enumerate(encoding.names):
            if isinstance(coder := encoding.coders.get(name), Levels):
                flags = rows[:, origins == at]
                commonest = coder.levels[np.nansum(flags, axis=0).argmax()]
                has_others = np.sum(flags.sum(axis=1) == 0) >= _FEWEST_OTHER_ROWS
                stand_ins[name] = commonest, OTHER_LEVEL if has_others else commonest
        return cls(encoding, stand_ins)

    def of(self, rows: np.ndarray) -> Any:
        import polars as pl

        columns, origins, absent = {}, self.encoding.origins, _absent(self.encoding)
        for at, name in enumerate(self.encoding.names):
            cells = rows[:, origins == at]
            if isinstance(coder := self.encoding.coders.get(name), Levels):
                codes = np.where(cells.max(axis=1) == 1, cells.argmax(axis=1), -1)
                codes[np.isnan(cells[:, 0])] = -2
                columns[name] = np.array([*coder.levels, *self.stand_ins[name]])[codes]
            elif name not in absent:
                columns[name] = cells[:, 0]
        frame = pl.DataFrame(columns)
        # `make_column_selector` reads only pandas, which lrda does not require.
        return frame.to_pandas() if find_spec("pandas") else frame


@dataclass(frozen=True)
class FittedEstimator:
    estimator: Any
    frames: _Frames | None
    classes: np.ndarray | None

    def answers(self, rows: np.ndarray) -> np.ndarray:
        X = self.frames.of(rows) if self.frames else rows.copy()
        with _explained(self.estimator, self.frames):
            if self.classes is None:
                answers = np.asarray(self.estimator.predict(X), float).reshape(-1, 1)
            else:
                answers, seen = np.zeros((len(rows), len(self.classes))), self.estimator.classes_
                answers[:, np.searchsorted(self.classes, seen)] = _proba(self.estimator, X)
        if not np.isfinite(answers).all():
            raise InputError(f"The estimator {type(self.estimator).__name__} gave NaN or infinity.")
        return answers


def _fitted(
    estimator: Any,
    encoding: Encoding | None,
    classes: np.ndarray | None,
    rows: np.ndarray,
    y: np.ndarray,
) -> FittedEstimator:
    frames = None if encoding is None else _Frames.fit(encoding, rows)
    X, y = frames.of(rows) if frames else rows.copy(), y.copy() if classes is None else classes[y]
    with _explained(estimator, frames):
        return FittedEstimator(clone(estimator).fit(X, y), frames, classes)


def _proba(estimator: Any, X: Any) -> np.ndarray:
    """Not yet calibrated. A score for each class stands in for it, or else the labels do."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X)
    parameters = estimator.get_params().items()
    by_pair = any(name.endswith("function_shape") and value == "ovo" for name, value in parameters)
    if by_pair or not hasattr(estimator, "decision_function"):
        return np.asarray(estimator.predict(X))[:, None] == estimator.classes_
    scores = estimator.decision_function(X)
    return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores)


def _absent(encoding: Encoding) -> list[str]:
    """The columns that no frame can be given: those left out, dates, vectors and text."""
    coded = [name for name, coder in encoding.coders.items() if not isinstance(coder, Levels)]
    return [*encoding.left_out, *coded]


def _require_same_positions(transformer: ColumnTransformer, encoding: Encoding) -> None:
    picks = [columns for _, _, columns in transformer.transformers if not callable(columns)]
    by_name = all(np.asarray(columns).dtype.kind in "UO" for columns in picks)
    has_slices = any(isinstance(columns, slice) for columns in picks)
    if (absent := _absent(encoding)) and (has_slices or not by_name):
        raise InputError(
            f"The estimator picks columns by position, but is not given {listed(absent)}. "
            "Pick them by name, or drop those columns from the tables."
        )


@contextmanager
def _explained(estimator: Any, frames: _Frames | None) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, IndexError, TypeError, AttributeError) as error:
        given = "a matrix of the encoded columns (a ColumnTransformer would get a frame)"
        if frames:
            absent = _absent(frames.encoding)
            given = "a frame of the numbers and categories"
            given += f", without {listed(absent)}" if absent else ""
        raise InputError(
            f"The estimator {type(estimator).__name__} failed: {error} It is given {given}. "
            "Corrected numbers need not be whole, so give categories as text."
        ) from error
