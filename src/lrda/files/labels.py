"""Labels as text, and one file's spelling of them matched to another's."""

import unicodedata
from collections.abc import Hashable, Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from lrda.files.names import MISSING_MARKS, matcher


def labels_as_text(values: Iterable[Any]) -> np.ndarray | None:
    """Text as typed, 3.0 as "3", and None for an empty label. None if all are empty."""
    values = values.tolist() if isinstance(values, np.ndarray) else list(values)
    texts = {value: _label_text(value) for value in set(values)}
    if not any(texts.values()):
        return None
    return np.array([texts[value] for value in values], dtype=object)


def is_labelled(labels: np.ndarray) -> np.ndarray:
    """Which rows have a label."""
    return labels.astype(bool)


def spelling_key(text: str) -> Hashable:
    """Equal for "Cat" and "cat", and for the "007", "7" and "7.0" that programs make of 007."""
    plain = unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")
    try:
        number = Decimal(plain)
    except InvalidOperation:
        return plain
    return number if number.is_finite() else plain


def spelled_like(labels: np.ndarray, classes: Iterable[str]) -> np.ndarray | None:
    """`labels` in the spelling of `classes`. "NA" and its like are empty, unless a class."""
    match = matcher(classes, spelling_key)
    spelled = {
        label: match(label) or (None if label.lower() in MISSING_MARKS else label)
        for label in set(labels) - {None}
    }
    return labels_as_text(map(spelled.get, labels))


def _label_text(value: Any) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", str(value)).rstrip("\0").strip() or None
