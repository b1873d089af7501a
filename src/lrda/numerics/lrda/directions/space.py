"""From raw rows of several domains to one space of a few hundred axes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, Array, one_hot, squared_norms, unit_rows
from lrda.numerics.lrda.directions.scaling import choose_view, fit_view
from lrda.numerics.lrda.projection import (
    Standardised,
    class_axes,
    column_moments,
    zscore_factors,
)
from lrda.numerics.lrda.residual import residual_norms
from lrda.numerics.lrda.settings import DomainRows, Settings
from lrda.numerics.lrda.views import Embedding
from lrda.numerics.neighbours import purity_of

MAX_USED_COLUMNS = 65_536
_WHITENING_MUST_GAIN = 0.02
_BORROWED_ROWS = 20
_MOST_AXES = 2000


@dataclass(frozen=True)
class Space:
    """Of each source and then the target: its embedding, and its rows in the space."""

    embeddings: list[Embedding]
    domains: list[DomainRows]
    target_features: Array
    whitened: bool
    residual_norms: np.ndarray
    """Features where this is not zero are left out of the space."""
    n_columns: int

    def of_all_columns(self, values: np.ndarray) -> np.ndarray:
        """One value a used column, as one a column."""
        if (columns := self.embeddings[0].columns) is None:
            return values
        return np.bincount(columns, values, self.n_columns)


def fit_space(
    given: list[DomainRows], n_classes: int, n_components: int, settings: Settings
) -> Space:
    """Sources, then the target, on pooled principal axes. The first source settles each choice."""
    n_columns = given[0].X.shape[1]
    if (columns := _commonest_columns(given)) is not None:
        given = [DomainRows(domain.X[:, columns], domain.y) for domain in given]
    first, y = given[0], given[0].y
    view = fit_view(settings.view, first.X) if settings.view else choose_view(first, given[-1].X)
    domains = _standardised([view.apply(each.X) for each in given], view.name.endswith("zscore"))
    norms = residual_norms(domains[0], y, domains[-1], settings)
    gap_factors = [(norms == 0) * _gap_factors(domain, domains[-1]) for domain in domains]
    domains = [replace(domain, factors=domain.factors * (norms == 0)) for domain in domains]
    most = settings.n_components or max(n_components, min(2 * n_classes, _MOST_AXES))
    axes, centred = class_axes(domains, y, n_components, most)
    scales, whitened = _axis_scales(centred, y)
    axes = axes * scales
    # The gaps between the means stay: they may be class shares, and not drift.
    gaps = [
        (domain.mean - domains[-1].mean) * factors @ axes
        for domain, factors in zip(domains, gap_factors, strict=True)
    ]
    projected = [
        DomainRows(rows * scales + gap, each.y)
        for rows, gap, each in zip(centred, gaps, given, strict=True)
    ]
    origins = _class_origins(projected[:-1], n_classes)
    embeddings, placed = [], []
    for domain, rows, gap, origin in zip(
        domains, projected, gaps, [*origins, origins[0]], strict=True
    ):
        own_axes = axes * domain.factors[:, None]
        embeddings.append(Embedding(view, own_axes, domain.mean @ own_axes - gap + origin, columns))
        placed.append(DomainRows(rows.X - origin, rows.y))
    return Space(embeddings, placed, domains[-1].X, whitened, norms, n_columns)


def _commonest_columns(domains: list[DomainRows]) -> np.ndarray | None:
    """Of very wide sparse rows, such as hashed words, so that the axes stay small."""
    width = domains[0].X.shape[1]
    if width <= MAX_USED_COLUMNS or not all(sparse.issparse(domain.X) for domain in domains):
        return None
    counts = sum(np.bincount(domain.X.indices, minlength=width) for domain in domains)
    n_used = np.clip(np.count_nonzero(counts), 1, MAX_USED_COLUMNS)
    return np.sort(np.argsort(-counts, kind="stable")[:n_used])


def _axis_scales(centred: list[np.ndarray], y: np.ndarray) -> tuple[np.ndarray, bool]:
    """For rows of about unit length, half whitened if that makes neighbourhoods purer."""
    variances = np.sum([squared_norms(rows.T) for rows in centred], axis=0) + TINY
    rows, half_whitening = centred[0][:2000], (variances + 1e-4 * variances.max()) ** -0.25
    gain = purity_of(unit_rows(rows * half_whitening), y) - purity_of(unit_rows(rows), y)
    scales = half_whitening if gain > _WHITENING_MUST_GAIN else np.ones_like(variances)
    length = np.sqrt(squared_norms(rows * scales).mean()) + TINY
    return scales / length, gain > _WHITENING_MUST_GAIN


def _gap_factors(source: Standardised, target: Standardised) -> np.ndarray:
    return (0.5 / source.factors**2 + 0.5 / target.factors**2) ** -0.5


def _standardised(features: list[Array], zscored: bool) -> list[Standardised]:
    means, variances = zip(*map(column_moments, features), strict=True)
    sizes = [X.shape[0] for X in features]
    pooled = np.average(variances, axis=0, weights=np.array(sizes, np.float32))
    factors = [
        # A small domain borrows its variances from the others.
        zscore_factors((size * variance + _BORROWED_ROWS * pooled) / (size + _BORROWED_ROWS))
        if zscored
        else np.ones_like(pooled)
        for size, variance in zip(sizes, variances, strict=True)
    ]
    return list(map(Standardised, features, means, variances, factors, strict=True))


def _class_origins(sources: list[DomainRows], n_classes: int) -> list[np.ndarray]:
    """An origin for each source that puts its classes on those of the first.

    The first has its class means around zero, whatever its class shares.
    """
    members = [one_hot(source.y, n_classes) for source in sources]
    counts = [member.sum(axis=0) for member in members]
    means = [
        m.T @ source.X / (n[:, None] + TINY)
        for m, source, n in zip(members, sources, counts, strict=True)
    ]
    origin = means[0][counts[0] > 0].mean(axis=0)
    origins = []
    for mean, count in zip(means, counts, strict=True):
        shared = np.minimum(count, counts[0])
        origins.append(origin + shared @ (mean - means[0]) / (shared.sum() + TINY))
    return origins
