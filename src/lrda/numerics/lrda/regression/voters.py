"""What the source model says of target rows under each reading, and the vote on it."""

from dataclasses import dataclass

import numpy as np

from lrda.numerics.lrda.regression.readings import READINGS
from lrda.numerics.lrda.regression.reference import Reference
from lrda.numerics.lrda.table.corrections import mean_correction
from lrda.numerics.lrda.views import Correction
from lrda.records import record

_REMOTE_FROM = 0.5


@dataclass(frozen=True)
class Vote:
    """On some rows, in standard units."""

    values: np.ndarray
    by_reading: np.ndarray
    by_member: np.ndarray
    """These two hold one row for each voter: how far it is from `values`."""
    features: np.ndarray
    rows: np.ndarray
    """These two are under the mean correction."""
    remoteness: np.ndarray
    doubts: dict[str, np.ndarray]
    """Reasons to expect an error, each as a variance."""


@record("lrda.regression.voters")
class Voters:
    reference: Reference
    corrections: list[Correction]
    weights: np.ndarray
    stand_ins: list[int] | None = None
    """For each reading, the one that is asked in its place, if not each is asked itself."""

    @property
    def correction(self) -> Correction:
        return mean_correction(self.reference.view, self.corrections, self.weights)

    @property
    def named_weights(self) -> dict[str, float]:
        return dict(zip(READINGS, self.weights.tolist(), strict=True))

    def vote(self, X: np.ndarray, members: np.ndarray | None = None) -> Vote:
        """`members` are as in `Readings`, if they are known already."""
        reference, model = self.reference, self.reference.model
        asked = self.stand_ins or range(len(self.corrections))
        answers = {
            i: reference.members(self.corrections[i], X) if members is None else members[i]
            for i in set(asked)
        }
        members = np.array([answers[i] for i in asked])
        votes = model.mixed(members)
        values = self.weights @ votes
        by_reading = (self.weights > 0)[:, None] * (votes - values)
        by_member = np.tensordot(self.weights, members, 1) - values
        features = reference.features(self.correction, X).astype(float)
        rows = reference.project(features)
        remoteness = reference.remoteness(rows)
        noise = np.interp(values, reference.levels, reference.noise) ** 2
        far = np.maximum(remoteness - _REMOTE_FROM, 0)
        doubts = {
            "noise": noise,
            "noise, by distance": noise * far,
            "distance": far**2 * reference.error,
            "readings disagree": self.weights @ by_reading**2,
            "members disagree": model.weights @ by_member**2,
        }
        return Vote(values, by_reading, by_member, features, rows, remoteness, doubts)
