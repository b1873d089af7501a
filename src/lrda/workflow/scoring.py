"""Scoring finished predictions, and the classifier that shows what adapting gained."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from lrda.estimators.domains import stacked
from lrda.files import Dataset, StoredRows
from lrda.files.labels import is_labelled, labels_as_text
from lrda.files.stored import Stacked
from lrda.workflow.rows import pooled_labels

# The comparison is a courtesy, so it must not outlast the fit on large data.
_MOST_SOURCE_ROWS, _MOST_TARGET_ROWS = 5_000, 20_000
_MOST_TABLE_COLUMNS = 100
_COPIES = 8


def accuracy(predicted: np.ndarray, labels: np.ndarray | None) -> float | None:
    """The share of right predictions among the rows whose label, as text, is not None."""
    if labels is None or not (known := is_labelled(labels)).any():
        return None
    return float(np.mean(labels_as_text(np.asarray(predicted)[known]) == labels[known]))


def source_only_accuracy(
    sources: Sequence[Dataset], targets: Sequence[Dataset], labels: np.ndarray, memory_bytes: int
) -> float:
    """The accuracy of a logistic regression that never saw the target.

    Rows are scaled to unit length. That harms narrow tables, so there standardised columns are
    tried too and the better result counts. Large inputs are sampled.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import Normalizer, StandardScaler
    from threadpoolctl import threadpool_limits

    y, most = pooled_labels(sources), len(labels) + _MOST_SOURCE_ROWS
    for dataset in (*sources, *targets):
        if isinstance(dataset.X, StoredRows):
            most = min(most, dataset.X.rows_in(memory_bytes // _COPIES))
    # The first row of each class is always kept, so that no class is lost.
    firsts = list(dict(zip(y[::-1], reversed(range(len(y))), strict=True)).values())
    trained = np.union1d(_sample(np.arange(len(y)), min(most, _MOST_SOURCE_ROWS)), firsts)
    scored = _sample(np.flatnonzero(is_labelled(labels)), min(most, _MOST_TARGET_ROWS))
    X, X_target = (pooled_rows(*side) for side in ((sources, trained), (targets, scored)))
    recipes = [(Normalizer(), 100.0)]
    if X.shape[1] <= _MOST_TABLE_COLUMNS and not (sparse.issparse(X) or sparse.issparse(X_target)):
        recipes.append((StandardScaler(), 1.0))
    scores = []
    for scaler, strength in recipes:
        # The solver alternates between NumPy's and SciPy's BLAS, whose threads then fight.
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            warnings.filterwarnings("ignore", "The number of unique classes")
            classifier = LogisticRegression(C=strength, max_iter=300)
            classifier.fit(scaler.fit_transform(X), y[trained].astype(str))
        scores.append(np.mean(classifier.predict(scaler.transform(X_target)) == labels[scored]))
    return float(max(scores))


def pooled_rows(datasets: Sequence[Dataset], rows: np.ndarray | None = None) -> Any:
    """The features of `datasets` stacked: all rows, or those with the sorted numbers `rows`."""
    parts, start = [], 0
    for dataset in datasets:
        stop = start + len(dataset)
        own = None if rows is None else rows[(start <= rows) & (rows < stop)] - start
        parts.append(dataset.X if own is None else dataset.X[own])
        start = stop
    if len(parts) > 1 and any(isinstance(part, StoredRows) for part in parts):
        return Stacked(parts)
    return stacked(parts)


def _sample(rows: np.ndarray, most: int) -> np.ndarray:
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
