"""The features that differ between the domains, each with its spread in both."""

from typing import Any

import numpy as np

from lrda.estimators.filling import filled_alone
from lrda.estimators.result import Result
from lrda.numerics.arrays import dense
from lrda.numerics.gaps import column_quantiles
from lrda.report.content import ReportContent
from lrda.report.samples import as_matrix, sample_of, take_rows

_STRIP_ROWS = 2000
_STRIP_QUANTILES, _MEDIAN = [0.05, 0.25, 0.5, 0.75, 0.95], 2
_N_MOVED, _N_MOVED_OF_A_NETWORK, _N_RESIDUAL = 10, 5, 3


def differing_features(content: ReportContent) -> list[dict[str, Any]]:
    """The features that moved most, and those that the residual uses most."""
    result = Result.of(content.model)
    if (shift := result.feature_shift) is None:
        return []
    residual = np.zeros_like(shift) if result.residual_weights is None else result.residual_weights
    n_moved = _N_MOVED_OF_A_NETWORK if content.backbone else _N_MOVED
    most_used = [column for column in np.argsort(-residual)[:_N_RESIDUAL] if residual[column] > 0]
    columns = dict.fromkeys([*np.argsort(-np.abs(shift))[:n_moved], *most_used])
    samples = [
        as_matrix(take_rows(X, sample_of(np.arange(X.shape[0]), _STRIP_ROWS)), content)
        for X in (content.X_source, content.X_target)
    ]
    encoding = content.model._encoding
    origins = np.arange(len(shift)) if encoding is None else encoding.origins
    names = encoding.encoded_names if encoding else content.feature_names
    features = []
    for column in columns:
        if not (encoded_columns := np.flatnonzero(origins == column).tolist()):
            continue  # The encoding left it out.
        if encoding and encoding.kinds[encoding.names[column]] == "text":
            continue  # One of an encoder's features tells a reader nothing.
        shown, quantiles = _spreads([dense(sample[:, encoded_columns]) for sample in samples])
        features.append(
            {
                "name": f"feature {column}" if names is None else names[encoded_columns[shown]],
                "shift": abs(shift[column]) / (np.abs(shift).max() or 1),
                "residual": residual[column] / (residual.max() or 1),
                "medians": quantiles[:, _MEDIAN],
                "strips": (quantiles - quantiles.min()) / (np.ptp(quantiles) or 1),
            }
        )
    return features


def _spreads(sides: list[np.ndarray]) -> tuple[int, np.ndarray]:
    """Which of one feature's encoded columns moved most, and its quantiles on each side.

    Several columns are the levels of a category. A level's share then stands for its median.
    """
    means = np.array([filled_alone(side).mean(axis=0) for side in sides])
    shown = int(np.ptp(means, axis=0).argmax())
    quantiles = np.array([column_quantiles(side, _STRIP_QUANTILES)[:, shown] for side in sides])
    if means.shape[1] > 1:
        quantiles[:, _MEDIAN] = means[:, shown]
    return shown, quantiles
