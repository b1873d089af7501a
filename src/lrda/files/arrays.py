"""Files of named arrays (.npy, .npz, .mat, Zarr): finding the features, labels and ids in them."""

import json
import re
import warnings
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from lrda.errors import InputError
from lrda.files.dataset import TEXT, Dataset, Layout, Roles
from lrda.files.labels import labels_as_text
from lrda.tables.names import ID_NAMES, first_match, listed, name_key
from lrda.tables.stored import StoredRows

_FEATURES = ("x", "features", "feature", "fts", "feas", "fea", "data")
_LABELS = ("y", "labels", "label", "gnd", "target", "targets")
_SIDES = {
    "source": ("src", "source", "s", "train"),
    "target": ("tar", "target", "tgt", "t", "test"),
}


def read_numpy(path: Path) -> dict[str, Any]:
    """The arrays of a .npy or .npz file. One that would need unpickling is None."""
    try:
        with path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            if isinstance(stored, np.ndarray):
                return {"X": stored}
            if {"format", "shape", "data"} <= set(stored):
                return {"X": sparse.load_npz(path)}
            return {name: _unless_pickled(stored, name) for name in stored}
    except (ValueError, EOFError, BadZipFile, zlib.error) as error:
        if "pickle" in str(error):
            raise InputError(
                f"{path} is not a plain NumPy file. lrda never unpickles: save arrays of "
                "numbers or text."
            ) from None
        raise InputError(f"{path} is not a NumPy file, or is damaged ({error}).") from None


def _unless_pickled(stored: Mapping[str, np.ndarray], name: str) -> np.ndarray | None:
    try:
        return stored[name]
    except ValueError as error:
        if "pickle" in str(error):
            return None
        raise


def dataset_from_arrays(
    arrays: dict[str, Any],
    name: str,
    variable: str | None,
    side: str,
    roles: Roles,
    like: Layout | None,
) -> Dataset:
    """Pick one domain from `arrays`. `side` decides between pairs such as X_src and X_tar."""
    features = _features_variable(arrays, name, variable, side)
    # The labels of X_src are Y_src, and those of train.X are train.y.
    stem = re.fullmatch(rf"(.*?)(?:{'|'.join(_FEATURES)})(.*)", name_key(features))
    before, after = stem.groups() if stem else ("", "")
    # Beside X_src and X_tar, a plain y belongs to the source.
    only_own = after in _SIDES["target"] or before.rstrip(".") in _SIDES["target"]

    def find(chosen: str | None, usual: tuple[str, ...]) -> Any:
        plain = [chosen, *usual] if chosen else list(usual)
        names = [before + word + after for word in plain] + ([] if only_own else plain)
        found = first_match(names, set(arrays) - {features})
        array = None if found is None else _plain(arrays, found, name)
        if array is not None and _is_column_of_letters(array, arrays[features]):
            return np.array(list(array.item()))
        return array[:] if isinstance(array, StoredRows) else array

    if roles.label and side == "source" and len(arrays) > 1 and find(roles.label, ()) is None:
        raise InputError(f"{name} has no variable {roles.label!r}. It holds {listed([*arrays])}.")
    labels, ids = find(roles.label, _LABELS), find(roles.id, ID_NAMES)
    y = None if labels is None else label_vector(labels, name)
    ids = None if ids is None else np.ravel(ids)
    n_rows = next((len(vector) for vector in (y, ids) if vector is not None), None)
    X = _samples_in_rows(_plain(arrays, features, name), name, n_rows, like)
    if ids is not None and len(ids) != X.shape[0]:
        raise InputError(f"{name} has {len(ids)} ids or paths for {X.shape[0]} rows.")
    if ids is not None and ids.dtype.kind not in "iuUT":
        ids = labels_as_text(ids)
    names = find(None, ("feature_names",))

    def one_a_row(chosen: str | None, what: str) -> np.ndarray | None:
        if (vector := find(chosen, ())) is not None and vector.size != X.shape[0]:
            raise InputError(f"{name} has {vector.size} {what} for {X.shape[0]} rows.")
        return None if vector is None else labels_as_text(np.ravel(vector))

    return Dataset(
        name,
        X,
        None if y is None else labels_as_text(y),
        np.arange(X.shape[0]) if ids is None else ids,
        None if names is None or names.shape != X.shape[1:] else list(map(str, names.astype(TEXT))),
        backbone=_backbone(arrays.get("backbone")),
        domains=one_a_row(roles.domain, "domains"),
        weights=one_a_row(roles.weight, "weights"),
    )


def _is_column_of_letters(array: Any, X: Any) -> bool:
    """MATLAB cannot tell one letter a row from one word."""
    is_word = isinstance(array, np.ndarray) and array.dtype.kind == "U" and array.ndim == 0
    return is_word and X is not None and X.ndim > 1 and len(array.item()) in X.shape


def _features_variable(arrays: dict[str, Any], name: str, variable: str | None, side: str) -> str:
    sided = [
        spelling
        for word in _FEATURES
        for mark in _SIDES[side]
        for spelling in (word + mark, mark + word, f"{mark}.{word}")
    ]
    if found := first_match([variable] if variable else [*sided, *_FEATURES], arrays):
        return found
    matrices = [
        key
        for key, array in arrays.items()
        if array is not None and sum(length > 1 for length in array.shape) > 1
    ]
    if len(matrices) == 1 and not variable:
        return matrices[0]
    problem = f"has no variable {variable!r}" if variable else "has no variable X"
    raise InputError(
        f"{name} {problem}. It holds {listed(list(arrays)) or 'nothing'}. "
        "Name the features after a colon, as in FILE:VARIABLE."
    )


def _plain(arrays: dict[str, Any], variable: str, name: str) -> Any:
    if arrays[variable] is None:
        raise InputError(
            f"{name} holds {variable!r} as pickled Python objects, and lrda never unpickles. "
            f"Save it as numbers or text, for example with {variable}.astype(str)."
        )
    return arrays[variable]


def label_vector(labels: Any, name: str) -> np.ndarray:
    """Labels as a vector. One-hot rows become their column numbers."""
    labels = np.atleast_1d(np.squeeze(labels.toarray() if sparse.issparse(labels) else labels))
    if labels.ndim == 1:
        return labels
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all():
        for axis in (1, 0):
            if (labels.sum(axis=axis) == 1).all():
                return labels.argmax(axis=axis)
    raise InputError(f"The labels in {name} have shape {labels.shape}. Give one label a row.")


def _samples_in_rows(X: Any, name: str, n_rows: int | None, like: Layout | None) -> Any:
    if X.dtype.kind not in "biuf":
        raise InputError(f"The features in {name} are of type {X.dtype}, not real numbers.")
    if 0 in X.shape:
        raise InputError(f"{name} has no rows or no columns: its shape is {X.shape}.")
    if X.ndim != 2:
        X = X.reshape(len(X) if X.ndim else 1, -1)
    if n_rows is not None and n_rows not in X.shape:
        raise InputError(f"{name} has {n_rows} labels or ids for features of shape {X.shape}.")
    if X.shape[0] == X.shape[1] > 1 and ".mat" in name.lower():
        warnings.warn(f"{name} is square, so its rows are taken to be the samples.", stacklevel=2)
    if n_rows is not None:
        in_columns = X.shape[0] != n_rows
    else:
        # Only MATLAB has the habit. Elsewhere a fitting length is more likely a coincidence.
        may_turn = ".mat" in name.lower() or X.shape[1] == 1
        in_columns = may_turn and like is not None and X.shape[0] == like.width != X.shape[1]
    if in_columns and isinstance(X, StoredRows):
        raise InputError(f"{name} has its samples in columns. Save one sample a row.")
    X = X.T if in_columns else X
    return sparse.csr_array(X) if sparse.issparse(X) else X


def _backbone(stored: Any) -> dict[str, Any] | None:
    """The description that `lrda extract` keeps beside the features."""
    try:
        description = json.loads(str(stored))
    except ValueError:
        return None
    return description if isinstance(description, dict) else None
