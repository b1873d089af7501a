"""Fitting very wide sparse rows on their commonest columns, so that the axes stay small."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from lrda.numerics.lrda.adaptation import Adaptation, adapt
from lrda.numerics.lrda.embedding import Rows
from lrda.numerics.lrda.problem import Settings

MAX_USED_COLUMNS = 65_536


def adapt_any_width(
    sources: list[Rows], target: Rows, n_classes: int, settings: Settings
) -> Adaptation:
    """`adapt`, for rows that may be mostly empty columns, as hashed words are."""
    domains, width = [*sources, target], target.X.shape[1]
    if width <= MAX_USED_COLUMNS or not all(sparse.issparse(domain.X) for domain in domains):
        return adapt(sources, target, n_classes, settings)
    counts = sum(np.bincount(domain.X.indices, minlength=width) for domain in domains)
    n_used = np.clip(np.count_nonzero(counts), 1, MAX_USED_COLUMNS)
    columns = np.sort(np.argsort(-counts, kind="stable")[:n_used])
    narrow = [_narrowed(domain, columns) for domain in domains]
    fit = adapt(narrow[:-1], narrow[-1], n_classes, settings)
    adapter = replace(
        fit.adapter,
        embedding=replace(fit.adapter.embedding, columns=columns),
        sources=[
            frame and replace(frame, embedding=replace(frame.embedding, columns=columns))
            for frame in fit.adapter.sources
        ],
    )
    norms, shift = np.zeros((2, width), np.float32)
    norms[columns], shift[columns] = fit.residual_norms, fit.feature_shift
    return replace(fit, adapter=adapter, residual_norms=norms, feature_shift=shift)


def _narrowed(rows: Rows, columns: np.ndarray) -> Rows:
    if (total := rows.total) is None:
        return Rows(rows.X[:, columns], rows.y)
    return Rows(rows.X[:, columns], rows.y, lambda of: total(lambda X, y: of(X[:, columns], y)))
