"""How a table's source model labels target rows, under each reading of what has changed."""

from typing import cast

import numpy as np

from lrda.numerics.arrays import Array, OnHost, dense, normalised, to_device_of, to_host
from lrda.numerics.lrda.model import Steps
from lrda.numerics.lrda.table.first_target import FirstTarget
from lrda.numerics.lrda.table.label_residual import LabelResidual
from lrda.numerics.lrda.table.reference import Reference
from lrda.numerics.lrda.views import Correction, Embedding, TableView
from lrda.records import record


@record("lrda.reading")
class Reading:
    """A correction of the columns, and how much commoner each class is than in the source."""

    correction: Correction
    class_factors: np.ndarray

    def proba(self, source_proba: np.ndarray) -> np.ndarray:
        """From what the source model says of rows under the correction."""
        return normalised(source_proba * self.class_factors)


@record("lrda.table-voters")
class TableVoters(OnHost):
    reference: Reference
    readings: list[Reading]
    weights: list[float]
    correction: Correction
    """The readings' mean."""
    label_residual: LabelResidual | None = None
    first_target: FirstTarget | None = None

    def vote(self, steps: Steps) -> tuple[Array, Array]:
        X, total = dense(to_host(steps.used)), np.zeros(1)
        # Readings that differ only in their class shares ask the source model once.
        distinct = {reading.correction.key: reading.correction for reading in self.readings}
        proba = {key: self.reference.proba(correction, X) for key, correction in distinct.items()}
        for reading, weight in zip(self.readings, self.weights, strict=True):
            total = total + weight * reading.proba(proba[reading.correction.key])
        if self.label_residual:
            total = self.label_residual.corrected(total, to_host(steps.features))
        voted = to_device_of(total.astype(np.float32), steps.used)
        return voted, voted

    def for_source(self, embedding: Embedding) -> TableVoters:
        correction = cast(TableView, embedding.view).correction
        reading = Reading(correction, np.ones(len(self.reference.shares)))
        return TableVoters(self.reference, [reading], [1.0], correction)
