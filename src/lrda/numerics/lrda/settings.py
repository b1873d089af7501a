"""What a fit is given."""

from dataclasses import dataclass

import numpy as np

from lrda.numerics.arrays import Array
from lrda.records import record

_MOST_COMPONENTS = 256
"""Further axes mostly add noise. Directions get them if their classes are seen to differ there."""
_MOST_LANDMARKS = 1000
_FEWEST_ROUNDS, _MOST_CLASS_ROUNDS = 5, 3000


@record("lrda.settings")
class Settings:
    """The parameters of `LRDA`, which documents them. None stands for "auto"."""

    view: str | None
    n_components: int | None
    n_landmarks: int | None
    n_rounds: int | None
    n_neighbors: int
    beta: float
    gamma: float
    phi: float
    residual: bool
    rotate: bool
    kernel_weight: float | None
    random_state: int
    target_shares: np.ndarray | None = None
    """One for each class."""
    detect_unknown: bool = False


@dataclass(frozen=True)
class DomainRows:
    """Shuffled rows of one domain, with class codes that are negative where unknown."""

    X: Array
    y: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> DomainRows:
        return DomainRows(self.X[rows], self.y[rows])

    @staticmethod
    def mixed(domains: list[DomainRows], seed: int) -> DomainRows:
        """The dense rows of all, shuffled together."""
        if len(domains) == 1:
            return domains[0]
        X, y = np.concatenate([d.X for d in domains]), np.concatenate([d.y for d in domains])
        return DomainRows(X, y)[np.random.default_rng(seed).permutation(len(y))]


@dataclass(frozen=True)
class Sizes:
    """One kind of data's values for the settings that are left at "auto"."""

    n_components: int
    n_landmarks: int
    n_rounds: int

    def resolved(self, settings: Settings, n_classes: int) -> Sizes:
        # Very many classes have few rows each in a sample, and their labels settle early.
        rounds = max(_FEWEST_ROUNDS, _MOST_CLASS_ROUNDS // n_classes)
        return Sizes(
            settings.n_components or max(self.n_components, min(2 * n_classes, _MOST_COMPONENTS)),
            settings.n_landmarks or max(self.n_landmarks, min(2 * n_classes, _MOST_LANDMARKS)),
            settings.n_rounds or min(self.n_rounds, rounds),
        )
