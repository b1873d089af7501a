"""Users' labels, of any type, to integer codes or to numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lrda.errors import InputError
from lrda.numerics.arrays import to_host
from lrda.tables.names import NO_LABEL_MARKS, spelling_key

UNLABELLED = -1
"""The code of a row without a label. Codes are internal, so this cannot collide with a class."""


def as_labels(y: Any, name: str, n_rows: int) -> np.ndarray:
    """`y` as a vector of `n_rows` values, missing ones included."""
    from sklearn.utils.validation import column_or_1d

    if isinstance(y, list | tuple) and len({type(label) for label in y}) > 1:
        # NumPy would turn ["cat", nan] into ["cat", "nan"].
        y = np.array(y, dtype=object)
    labels = np.asarray(to_host(y))
    if labels.ndim != 1:
        labels = column_or_1d(labels, warn=True)
    if len(labels) != n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: {name} has {len(labels)} labels "
            f"for {n_rows} rows."
        )
    return labels


def is_missing(labels: np.ndarray) -> np.ndarray:
    """Which labels are None, NaN or pandas' NA."""
    if labels.dtype.kind == "f":
        return np.isnan(labels)
    if labels.dtype.kind != "O":
        return np.zeros(len(labels), dtype=bool)
    # NaN is unequal to itself, and NA compares to NA, which is neither True nor False.
    return np.array(
        [
            label is None or not isinstance(same := label == label, bool | np.bool_) or not same
            for label in labels
        ],
        dtype=bool,
    )


def as_outcomes(labels: np.ndarray, name: str, *, needs_all: bool = False) -> np.ndarray:
    """Labels as floats, with NaN for a missing one. Text that spells a number is that number."""
    if labels.dtype.kind in "cmM":
        raise InputError(f"{name} must hold real numbers, but its type is {labels.dtype}.")
    if labels.dtype.kind in "biuf":
        outcomes = labels.astype(np.float64)
    else:
        outcomes = np.full(len(labels), np.nan)
        for row in np.flatnonzero(~is_missing(labels)):
            try:
                outcomes[row] = float(labels[row])
            except TypeError, ValueError:
                raise InputError(
                    f"{name} holds {str(labels[row])!r} in row {row}, which is not a number. "
                    "Use None or NaN for a target row without a value, and LRDA for classes."
                ) from None
    if (rows := np.flatnonzero(np.isinf(outcomes))).size:
        raise InputError(f"{name} contains infinity in row {rows[0]}. Outcomes must be finite.")
    if needs_all and (rows := np.flatnonzero(np.isnan(outcomes))).size:
        raise InputError(
            f"{name} contains NaN or None in row {rows[0]}. Every source row needs a value; "
            "pass rows without one as X_target."
        )
    return outcomes


def without_marks(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Target labels with None or NaN for a mark such as -1 or "unlabeled" that is no class."""
    marks = set(map(spelling_key, NO_LABEL_MARKS))
    marks -= {spelling_key(str(name)) for name in classes.tolist()}
    if labels.dtype.kind in "iuf":
        is_marked = (labels == -1) & (-1 in marks)
    else:
        found = {text for text in set(map(str, labels)) if spelling_key(text) in marks}
        is_marked = np.fromiter(map(found.__contains__, map(str, labels)), bool, len(labels))
    if not is_marked.any():
        return labels
    marked = labels.astype(labels.dtype if labels.dtype.kind == "f" else object)
    marked[is_marked] = None
    return marked


def find_classes(
    source_labels: Sequence[np.ndarray], target_labels: Sequence[np.ndarray]
) -> np.ndarray:
    """The sorted classes of the sources, and any that only the given target labels name."""
    from sklearn.utils.multiclass import check_classification_targets

    for labels in source_labels:
        if (missing := np.flatnonzero(is_missing(labels))).size:
            raise InputError(
                f"y contains NaN or None in row {missing[0]}. Every source row needs a label; "
                "pass unlabelled rows as X_target."
            )
    source = _distinct(source_labels, "y")
    check_classification_targets(np.repeat(source, 3))  # repeats avoid its many-classes warning
    if len(source) < 2:
        raise InputError(
            f"The source has one class ({source.tolist()[0]!r}); at least two are needed."
        )
    given = _distinct([labels[~is_missing(labels)] for labels in target_labels], "y_target")
    if not len(given):
        return source
    if _is_text(given) != _is_text(source):
        raise InputError(
            f"y holds labels like {source.tolist()[0]!r} but y_target like {given.tolist()[0]!r}. "
            "Use one type in both, and None or NaN for a target row without a label."
        )
    if given.dtype.kind == "f" and np.all(given == np.round(given)):
        given = given.astype(np.int64)  # NaN marks made floats of them
    new = given[~np.isin(given, source)]
    return np.union1d(source, new) if len(new) else source


def encode(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The index of each label in `classes`, or `UNLABELLED`."""
    codes = np.full(len(labels), UNLABELLED, dtype=np.intp)
    known = ~is_missing(labels)
    codes[known] = np.searchsorted(classes, labels[known].astype(classes.dtype))
    return codes


def _is_text(labels: np.ndarray) -> bool:
    return isinstance(labels[0], str | bytes)


def _distinct(parts: Sequence[np.ndarray], name: str) -> np.ndarray:
    parts = [part for part in parts if len(part)]
    if not parts:
        return np.array([])
    mixed = InputError(f"{name} mixes text and numbers. Use one type for all labels.")
    if len({_is_text(part) for part in parts}) > 1:
        raise mixed
    try:
        distinct = np.unique(np.concatenate([np.unique(part) for part in parts]))
    except TypeError:
        raise mixed from None
    return (
        np.array(distinct.tolist())
        if distinct.dtype == object and not _is_text(distinct)
        else distinct
    )
