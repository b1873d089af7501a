"""Maps of a sample of both domains, before and after adaptation."""

import inspect
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from lrda.estimators.domains import stacked
from lrda.estimators.filling import filled_alone
from lrda.numerics.arrays import dense, to_host
from lrda.report.content import ReportContent
from lrda.report.outcome import Outcome
from lrda.report.samples import as_matrix, sample_of, take_rows
from lrda.tables.named import Named

_MAP_ROWS, _MAP_CLASSES = 300, 40
_MAP_COMPONENTS = 30
_LEAST_TSNE_ROWS = 20


def maps(content: ReportContent, outcome: Outcome) -> dict[str, Any] | None:
    """The same rows of both domains in two dimensions, before and after adaptation."""
    if content.X_source is None or not content.model._takes_tables():
        return None  # No source, or a network that was trained on the images themselves.
    # With hundreds of classes, a sample of all would hold no cluster to see.
    drawn = np.argsort(-outcome.counts(outcome.predicted), kind="stable")[:_MAP_CLASSES]
    source_rows = sample_of(np.flatnonzero(np.isin(outcome.source, drawn)), _MAP_ROWS)
    target_rows = sample_of(np.flatnonzero(np.isin(outcome.predicted, drawn)), _MAP_ROWS)
    sides = [take_rows(content.X_source, source_rows), take_rows(content.X_target, target_rows)]
    X = filled_alone(stacked([as_matrix(side, content) for side in sides]))
    is_target = np.arange(X.shape[0]) >= len(source_rows)

    # A table's columns have their own units; a network's features share one.
    rescale = content.backbone is None and not sparse.issparse(X)
    views = {"before": StandardScaler().fit_transform(X) if rescale else X}
    if hasattr(content.model, "transform"):
        domains = -is_target.astype(int)
        if content.sample_domain is not None:
            rows = np.concatenate([source_rows, len(outcome.source) + target_rows])
            domains = np.asarray(to_host(content.sample_domain))[rows]
        views["after"] = _embedded(content.model, sides, np.split(domains, [len(source_rows)]))

    codes = np.concatenate([outcome.source[source_rows], outcome.predicted[target_rows]])
    colours = np.unique(codes, return_inverse=True)[1]
    # Shuffled, so that neither domain is always painted over the other.
    order = np.random.default_rng(0).permutation(len(codes))
    return {
        "n_source": len(source_rows),
        "n_target": len(target_rows),
        "n_classes": len(drawn) if len(drawn) < len(outcome.names) else None,
        "is_target": is_target[order].tolist(),
        "names": [outcome.names[code] for code in codes[order]],
        "colours": colours[order].tolist(),
        "legend": [outcome.names[code] for code in np.unique(codes)],
        "views": {name: _in_plane(view)[order].tolist() for name, view in views.items()},
    }


def _embedded(model: Any, sides: list[Named], domains: list[np.ndarray]) -> np.ndarray:
    """The rows of both sides in the model's subspace."""
    if "sample_domain" not in inspect.signature(model.transform).parameters:
        return np.vstack([model.transform(side) for side in sides])
    pairs = zip(sides, domains, strict=True)
    return np.vstack([model.transform(side, sample_domain=own) for side, own in pairs])


def _in_plane(X: Any) -> np.ndarray:
    """Coordinates from 0 to 1. Principal axes stand in where t-SNE has too little to work on."""
    if min(X.shape) > _MAP_COMPONENTS:
        with np.errstate(invalid="ignore", divide="ignore"):
            X = TruncatedSVD(_MAP_COMPONENTS, random_state=0).fit_transform(X)
    X = dense(X)
    left, values, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    n_dimensions = np.sum(values > 1e-4 * values[0])
    points = (left * values / (values[0] or 1))[:, : max(n_dimensions, 1)]
    if n_dimensions < 2:
        # Two classes give a line. Random heights keep its points from hiding each other.
        points = np.column_stack([points, np.random.default_rng(0).normal(size=len(X))])
    elif n_dimensions > 2 and len(np.unique(points.round(9), axis=0)) >= _LEAST_TSNE_ROWS:
        start = points[:, :2] * 1e-3
        tsne = TSNE(perplexity=min(25, len(X) / 4), init=start, max_iter=350, angle=0.8)
        points = tsne.fit_transform(points * 100)
    low, span = points[:, :2].min(axis=0), np.ptp(points[:, :2], axis=0)
    return np.where(span > 1e-9, (points[:, :2] - low) / np.maximum(span, 1e-9), 0.5)
