"""The label-free signs that the votes read, for tables."""

from dataclasses import dataclass

import numpy as np

from lrda.numerics.arrays import TINY, squared_norms
from lrda.numerics.lrda.table.reference import JUDGED_ROWS, Reference, log_distance, waves
from lrda.numerics.neighbours import nearest

Signs = dict[str, float]
_BY_READING = ("fit", "distance", "reverse accuracy")
_BY_TASK = (
    ("corrections", "drift odds"),
    ("corrections", "skill"),
    ("corrections", "classes"),
    ("shares", "fit of shares"),
    ("shares", "change of shares"),
    ("joint", "fit of joint"),
    ("joint", "classes"),
)


@dataclass(frozen=True)
class Surroundings:
    """How the first target rows, under one correction, lie among the source's."""

    reference: Reference
    rows: np.ndarray
    """Those, projected."""
    distance: float
    """To the nearest source rows, as the logarithm of a multiple of the source's own spacing."""
    mean_waves: np.ndarray
    from_source: np.ndarray
    """The nearest target rows of the first source rows."""

    @classmethod
    def of(cls, features: np.ndarray, reference: Reference) -> Surroundings:
        rows = reference.embedding.project(features[:JUDGED_ROWS])
        distance = log_distance(nearest(rows, reference.rows, 5)) - reference.spacing
        back = nearest(reference.rows[:JUDGED_ROWS], rows, 3).index
        return cls(reference, rows, distance, waves(rows).mean(axis=0), back)

    def measures(self, proba: np.ndarray) -> Signs:
        """Of one labelling of those rows."""
        labels, y = proba[:JUDGED_ROWS].argmax(axis=1), self.reference.y[:JUDGED_ROWS]
        # Right labels, carried back to the source by its neighbours, are right there too.
        right = np.mean(labels[self.from_source] == y[:, None], axis=1)
        shares, class_waves = proba.mean(axis=0), self.reference.class_waves
        within = 1 - shares @ squared_norms(class_waves)
        noise = within * (1 / len(labels) + 1 / len(self.reference.y)) + 1e-3
        return {
            # Near 1 if the rows could be drawn from the source's classes, in these shares.
            "fit": min(
                1, 2 * noise / (np.sum((self.mean_waves - shares @ class_waves) ** 2) + TINY)
            ),
            "collapse": (self.mean_waves @ self.mean_waves) ** 8,
            "distance": np.arcsinh(self.distance),
            "reverse accuracy": right.mean(),
            "balanced reverse accuracy": np.average(right, weights=1 / np.bincount(y)[y]),
            "confidence": proba.max(axis=1).mean(),
        }


def task_signs(
    reference: Reference, measures: dict[str, Signs], drift_odds: float, change: np.ndarray
) -> Signs:
    """`measures` are those of each reading. Estimating the class shares makes this `change`."""
    chance, none = reference.shares.max(), measures["none"]
    return {
        "purity": reference.purity,
        "skill": (reference.skill.accuracy - chance) / (1.01 - chance),
        "classes": np.log(np.count_nonzero(reference.shares)),
        "drift odds": drift_odds,
        "fit of shares": measures["shares"]["fit"],
        "change of shares": np.abs(change).sum() / 2,
        "distance": none["distance"],
        "fit of joint": measures["joint"]["fit"] - measures["moments"]["fit"],
        "fall in confidence": reference.skill.confidence - none["confidence"],
    }


def reading_signs(measures: dict[str, Signs], task: Signs) -> dict[str, np.ndarray]:
    """Each sign's value for each reading."""
    names = np.array(list(measures))
    signs = {name: names == name for name in measures if name != "none"}
    signs["corrections"] = signs["moments"] | signs["joint"]
    signs |= {f"{voters}, by {sign}": signs[voters] * task[sign] for voters, sign in _BY_TASK}

    def gains(sign: str) -> np.ndarray:
        return np.array([each[sign] - measures["none"][sign] for each in measures.values()])

    # Damped, so that one sign cannot decide alone.
    signs |= {sign: np.arcsinh(5 * gains(sign)) for sign in _BY_READING}
    # Only a wrong reading loses confidence. What "none" has beyond the source is no loss: any
    # extreme reading gains some.
    excess = min(task["fall in confidence"], 0)
    return signs | {"confidence lost": np.minimum(gains("confidence") - excess, 0)}


def subspace_signs(task: Signs, readings: Signs) -> dict[str, np.ndarray]:
    """For the readings together, and for the subspace. `readings` holds their measures."""
    signs = {name: task[name] for name in ("purity", "classes", "fit of shares")}
    signs |= {
        f"readings' {name}": readings[name] for name in ("confidence", "balanced reverse accuracy")
    }
    return {name: np.array([0, value]) for name, value in (signs | {"subspace": 1.0}).items()}
