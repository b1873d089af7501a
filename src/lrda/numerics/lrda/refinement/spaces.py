"""Where a target's rows lie, with a deployed model's labels in the place of a source's."""

from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.gaps import fit_gaps
from lrda.numerics.lrda.directions.space import fit_space
from lrda.numerics.lrda.settings import DomainRows, Settings, Sizes
from lrda.numerics.lrda.table.columns import fit_view
from lrda.numerics.lrda.table.fit import in_double_precision
from lrda.numerics.lrda.table.reference import fit_embedding
from lrda.numerics.lrda.table.source_model import (
    SourceFit,
    SourceModel,
    calibration,
    fit_source_model,
)
from lrda.numerics.lrda.views import Embedding

SIZES = Sizes(n_components=256, n_landmarks=400, n_rounds=10)
_TABLE_AXES = 64


@dataclass(frozen=True)
class Space:
    embedding: Embedding
    rows: np.ndarray
    imitation: SourceModel | None = None


def direction_space(target: DomainRows, n_classes: int, settings: Settings) -> Space:
    n_axes = SIZES.resolved(settings, n_classes).n_components
    space = fit_space([target, target[:1]], n_classes, n_axes, settings)  # It needs two domains.
    # The origin of a source lies amid its classes. Here a few wrong labels would move it.
    rows, embedding = space.domains[0].X, space.embeddings[0]
    centre = rows.mean(axis=0)
    return Space(replace(embedding, origin=embedding.origin + centre), rows - centre)


def table_space(target: DomainRows, given: np.ndarray, settings: Settings) -> Space:
    """Columns count as far as they explain the deployed model's labels."""
    X, y = in_double_precision(target).X, target.y
    view = fit_view(settings.view or "table-log", fit_gaps(X, X[:0]), X)
    features = view.apply(X)
    fit = fit_source_model(features, y, given.shape[1], settings.random_state)
    embedding = fit_embedding(view, features, y, slice(None), fit.importance, _TABLE_AXES)[0]
    return Space(embedding, embedding.project(features).astype(np.float32), _as_sure(fit, given))


def _as_sure(fit: SourceFit[SourceModel], given: np.ndarray) -> SourceModel:
    """It learnt from the likeliest classes alone, and would be surer than the `given` ones."""
    model = fit.model
    soft = given[:, model.classes] / given[:, model.classes].sum(axis=1, keepdims=True)
    power, bias = calibration(np.log(fit.held_out[:, model.classes]), soft)
    return replace(model, sharpness=power * model.sharpness, bias=power * model.bias + bias)
