"""A fitted regression for one target."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from lrda.numerics.arrays import Array, dense, to_host
from lrda.numerics.lrda.regression.lesson import Lesson
from lrda.numerics.lrda.regression.spread import Spread
from lrda.numerics.lrda.regression.voters import Vote, Voters
from lrda.numerics.lrda.views import Correction
from lrda.numerics.neighbours import nearest
from lrda.records import record


@dataclass(frozen=True)
class Estimates:
    """For some rows, in the outcome's units."""

    values: np.ndarray
    errors: np.ndarray
    """The root mean square error to expect of each."""
    intervals: np.ndarray

    @staticmethod
    def joined(blocks: list[Estimates], order: np.ndarray | None) -> Estimates:
        blocks = blocks or [Estimates(np.empty(0), np.empty(0), np.empty((0, 2)))]
        fields = zip(*(vars(block).values() for block in blocks), strict=True)
        rows = slice(None) if order is None else order
        return Estimates(*(np.concatenate(parts)[rows] for parts in fields))

    def keeping(self, given: np.ndarray) -> Estimates:
        """With the values that are not NaN in `given`, which have no error."""
        is_new = np.isnan(given)
        intervals = np.where(is_new[:, None], self.intervals, given[:, None])
        return Estimates(np.where(is_new, self.values, given), is_new * self.errors, intervals)

    @property
    def usual_error(self) -> float:
        """The root mean square of those that are not 0."""
        return float(linalg.norm(self.errors) / np.sqrt(np.count_nonzero(self.errors) or 1))


@record("lrda.regression.target-model")
class TargetModel:
    columns: np.ndarray | None
    """The columns that are used, if not all are."""
    voters: Voters
    evidence: np.ndarray
    """The log-likelihood that given labels lend to each reading."""
    lesson: Lesson | None
    spread: Spread
    is_amount: bool
    """Whether the outcome cannot be negative."""
    recent: np.ndarray
    """A few of the target's rows as they came, which fill up a small batch."""
    anchors: np.ndarray
    """The first rows of the target's sample, without correction, projected."""

    @property
    def correction(self) -> Correction:
        """Takes the used columns of target rows to the source's units."""
        return self.voters.correction

    def explained(self, n_columns: int) -> np.ndarray:
        """For each column, the share of the errors on the given labels that it explains."""
        shares = np.zeros(n_columns)
        if self.lesson:
            used = slice(None) if self.columns is None else self.columns
            shares[used] = self.lesson.residual.explained
        return shares

    def estimates(self, X: Array, coverage: float) -> Estimates:
        return self.concluded(self.voters.vote(used_columns(X, self.columns)), coverage)

    def concluded(self, vote: Vote, coverage: float) -> Estimates:
        units = self.voters.reference.units
        values = units.original(self.lesson.corrected(vote) if self.lesson else vote.values)
        lowest = 0 if self.is_amount else -np.inf
        values, errors = values.clip(lowest), self.spread.errors(vote) * units.scale
        reach = np.outer(errors, [-1, 1]) * self.spread.multiple(coverage)
        return Estimates(values, errors, (values[:, None] + reach).clip(lowest))

    def for_source(self, number: int) -> TargetModel:
        """The same model for rows of a source. All sources share their units."""
        reference = self.voters.reference
        voters = Voters(reference, [reference.view.correction], np.ones(1))
        spread = Spread({"noise": 1.0}).measured(reference.scores)
        return replace(self, voters=voters, lesson=None, spread=spread)

    def distance(self, X: Array) -> np.ndarray:
        """The squared distance from each row to the nearest anchor."""
        reference = self.voters.reference
        rows = reference.project(reference.view.apply(used_columns(X, self.columns)))
        return nearest(rows, self.anchors, 1).squared_distance[:, 0]

    def usual_distance(self) -> float:
        """`distance` among the anchors themselves."""
        return float(nearest(self.anchors, self.anchors, 2).squared_distance[:, -1].mean()) + 1e-9


def used_columns(X: Array, columns: np.ndarray | None) -> np.ndarray:
    """Dense, in double precision and in main memory, where trees work."""
    X = to_host(X)
    return np.asarray(dense(X if columns is None else X[:, columns]), float)
