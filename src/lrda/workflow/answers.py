"""What a model says of each row, as the columns of the predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lrda.files.labels import labels_as_text
from lrda.workflow.resources import reads_blocks

Answers = dict[str, np.ndarray]
"""`label` (as text) and `confidence`; or `value`, and `lower` and `upper` of its 90% interval."""


def is_regressor(model: Any) -> bool:
    """Unlike scikit-learn's function of this name, it needs no import of that."""
    return hasattr(model, "predict_interval")


def fitted_answers(model: Any, rows: np.ndarray | slice = slice(None)) -> Answers:
    """For these of the target rows that the model was fitted on."""
    trust = model.transduction_interval_ if is_regressor(model) else model.transduction_confidence_
    return _columns(model, model.transduction_[rows], trust[rows])


def new_answers(model: Any, X: Any, domain: dict[str, int]) -> Answers:
    """For new rows, of which there may be none."""
    if not X.shape[0]:
        return fitted_answers(model, slice(0))
    if reads_blocks(model):
        return joined([_columns(model, *block) for block in model.predict_blocks(X, **domain)])
    proba = model.predict_proba(X, **domain)
    return _columns(model, model.classes_[proba.argmax(axis=1)], proba.max(axis=1))


def joined(blocks: Sequence[Answers]) -> Answers:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def as_texts(labels: np.ndarray) -> np.ndarray:
    """A method's labels as the files spell them."""
    texts = labels_as_text(labels)
    return np.full(len(labels), None) if texts is None else texts


def _columns(model: Any, predicted: np.ndarray, trust: np.ndarray) -> Answers:
    if is_regressor(model):
        return {"value": predicted, "lower": trust[:, 0], "upper": trust[:, 1]}
    return {"label": as_texts(predicted), "confidence": trust}
