"""Finished predictions against true labels or values."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Scores:
    n_rows: int
    accuracy: float
    balanced_accuracy: float
    """The mean of `recalls`."""
    recalls: dict[Any, float]
    """For each true label, the share of its rows that got it."""
    auc: float | None
    """For a model of two classes, over the rows of those two, if both occur."""


def score_labels(
    true: np.ndarray,
    predicted: np.ndarray,
    confidence: np.ndarray,
    classes: Sequence[Hashable],
    unknown: Hashable | None = None,
) -> Scores:
    """Every row has a true label. With `unknown`, all labels outside `classes` count as it."""
    if unknown is not None:
        true = true.copy()
        true[~np.fromiter(map(set(classes).__contains__, true), bool, len(true))] = unknown
    totals = Counter(true.tolist())
    found = Counter(true[true == predicted].tolist())
    recalls = {
        label: found[label] / totals[label]
        for label in dict.fromkeys([*classes, *totals])
        if label in totals
    }
    auc = None
    if len(classes) == 2 and all(label in totals for label in classes):
        from sklearn.metrics import roc_auc_score

        first, second = classes
        # A row labelled unknown leans to neither class.
        leaning = np.select([predicted == first, predicted == second], [-confidence, confidence])
        rows = (true == first) | (true == second)
        auc = float(roc_auc_score(true[rows] == second, leaning[rows]))
    balanced = sum(recalls.values()) / len(recalls)
    return Scores(len(true), found.total() / len(true), balanced, recalls, auc)


@dataclass(frozen=True)
class Errors:
    n_rows: int
    rmse: float
    mae: float
    bias: float
    """The mean of prediction minus truth."""
    r2: float | None
    """None if the true values are all alike."""
    coverage: float
    """The share of true values within their intervals."""


def score_values(true: np.ndarray, predicted: np.ndarray, intervals: np.ndarray) -> Errors:
    """Every row has a true value. `intervals` has a lower and an upper bound for each."""
    errors = predicted - true
    square = float(np.mean(errors**2))
    return Errors(
        len(true),
        square**0.5,
        float(np.abs(errors).mean()),
        float(errors.mean()),
        1 - square / float(true.var()) if np.ptp(true) else None,
        float(np.mean((intervals[:, 0] <= true) & (true <= intervals[:, 1]))),
    )
