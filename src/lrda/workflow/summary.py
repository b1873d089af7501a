"""What a run found, as plain values."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lrda.estimators.method_names import method_name
from lrda.estimators.result import Result, unknown_name
from lrda.estimators.scores import score_labels, score_values
from lrda.files.labels import is_labelled
from lrda.files.outcomes import outcomes_of
from lrda.verdicts import MANY_UNKNOWN
from lrda.workflow.answers import Answers, as_texts, is_regressor
from lrda.workflow.columns_read import ColumnsRead
from lrda.workflow.reading import CLASSIFICATION, REGRESSION


@dataclass(kw_only=True)
class Summary:
    """Shares and accuracies run from 0 to 1. None marks what is not known."""

    method: str
    task: str
    task_is_unclear: bool = False
    """Whether classes were assumed for labels that could be measurements too."""
    classes: list[str]
    """Empty in a regression."""
    n_features: int | None
    n_source_rows: int | None = None
    n_target_rows: int
    read: ColumnsRead | None = None
    source_shares: dict[str, float] | None = None
    predicted_shares: dict[str, float] = field(default_factory=dict)
    source_values: dict[str, float] | None = None
    predicted_values: dict[str, float] | None = None
    """In a regression: the `mean`, the `median`, and the percentiles `p5` and `p95`."""
    estimated_error: float | None = None
    source_error: float | None = None
    """The RMSE to expect in the target, and that on held-out source rows."""
    source_spread: float | None = None
    """The standard deviation of the outcome in the source."""
    estimated_accuracy: float | None = None
    estimated_accuracy_range: tuple[float, float] | None = None
    source_accuracy: float | None = None
    """On held-out source rows."""
    verdict: str | None = None
    """One of "fine", "check some labels" and "do not use"."""
    verdict_reasons: list[str] = field(default_factory=list)
    changed_features: list[str] | list[int] = field(default_factory=list)
    """The columns whose meaning the given labels show to have changed."""
    shift_before: float | None = None
    shift_after: float | None = None
    unknown_share: float | None = None
    """The share of target rows that look like no source class."""
    many_unknown: bool = False
    n_changed: int | None = None
    """After `refine`: the rows whose label is no longer the deployed model's."""
    n_given_labels: int = 0
    n_scored_rows: int = 0
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    recalls: dict[str, float] | None = None
    """Of each label that is true of some row."""
    auc: float | None = None
    source_only_accuracy: float | None = None
    rmse: float | None = None
    mae: float | None = None
    bias: float | None = None
    r2: float | None = None
    coverage: float | None = None
    source_only_rmse: float | None = None
    unreadable: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)

    def add_diagnostics(self, model: Any) -> None:
        """Take over what the fitted method says about its own result."""
        result = Result.of(model)
        self.estimated_accuracy = result.estimated_accuracy
        self.estimated_accuracy_range = result.estimated_accuracy_range
        self.source_accuracy, self.verdict = result.source_accuracy, result.verdict
        self.estimated_error, self.source_error = result.estimated_error, result.source_error
        self.source_spread = result.source_spread
        self.verdict_reasons = list(result.verdict_reasons or ())
        self.changed_features = result.changed_features or []
        self.shift_before, self.shift_after = result.shift_before, result.shift_after
        if result.looks_unknown is not None:
            self.unknown_share = float(np.mean(result.looks_unknown))
            self.many_unknown = self.unknown_share >= MANY_UNKNOWN

    def add_source(self, labels: np.ndarray) -> None:
        self.n_source_rows = len(labels)
        if self.task == REGRESSION:
            self.source_values = _described(outcomes_of(labels))
        else:
            self.source_shares = class_shares(labels, self.classes)

    def add_score(self, model: Any, answers: Answers, labels: np.ndarray | None) -> None:
        """Score `answers`. "Unknown" is right for a row of a class that the source lacks."""
        if labels is None or not (known := is_labelled(labels)).any():
            return
        self.n_scored_rows = int(known.sum())
        if self.task == REGRESSION:
            intervals = np.column_stack([answers["lower"][known], answers["upper"][known]])
            errors = score_values(outcomes_of(labels[known]), answers["value"][known], intervals)
            self.rmse, self.mae, self.bias = errors.rmse, errors.mae, errors.bias
            self.r2, self.coverage = errors.r2, errors.coverage
            return
        predicted, confidence = answers["label"], answers["confidence"]
        scores = score_labels(
            labels[known], predicted[known], confidence[known], self.classes, unknown_name(model)
        )
        self.accuracy, self.auc = scores.accuracy, scores.auc
        self.balanced_accuracy, self.recalls = scores.balanced_accuracy, scores.recalls


def summarise(model: Any, n_target_rows: int, answers: Answers) -> Summary:
    """The part of a summary that every run has."""
    summary = Summary(
        method=method_name(model),
        task=REGRESSION if is_regressor(model) else CLASSIFICATION,
        classes=class_names(model),
        n_features=Result.of(model).n_features_in,
        n_target_rows=n_target_rows,
    )
    if summary.task == REGRESSION:
        summary.predicted_values = _described(answers["value"])
    else:
        summary.predicted_shares = class_shares(answers["label"], summary.classes)
    return summary


def class_names(model: Any) -> list[str]:
    """The classes as the files spell them. A regressor has none."""
    return [] if is_regressor(model) else as_texts(model.classes_).tolist()


def _described(values: np.ndarray) -> dict[str, float]:
    low, median, high = np.quantile(values, [0.05, 0.5, 0.95]).tolist()
    return {"mean": float(values.mean()), "p5": low, "median": median, "p95": high}


def class_shares(labels: np.ndarray, classes: Iterable[str]) -> dict[str, float]:
    """The share of each class, and then of any other label."""
    counts = {**dict.fromkeys(classes, 0), **Counter(labels)}
    return {label: count / len(labels) for label, count in counts.items()}
