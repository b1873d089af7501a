"""The target rows most worth measuring."""

import numpy as np

from lrda.numerics.lrda.regression.fit import Fit
from lrda.numerics.lrda.suggestion import most_informative
from lrda.records import record

_MOST_CANDIDATES = 1000


@record("lrda.regression.candidates")
class Candidates:
    numbers: np.ndarray
    """Where the rows stand in the caller's order."""
    rows: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    """To expect of each; 0 where the value is given."""

    def best(self, n_rows: int) -> np.ndarray:
        # A steeper doubt would favour outliers, whose errors make the others' intervals wrong.
        views, doubt = [self.rows, self.values[:, None]], self.errors**0.5
        return self.numbers[most_informative(views, doubt, n_rows)]


def candidates_of(fit: Fit, numbers: np.ndarray, is_given: np.ndarray) -> Candidates:
    """The first of a target's shuffled rows, and further ones that are labelled."""
    vote, errors = fit.vote, fit.model.spread.errors(fit.vote) * ~is_given
    kept = np.flatnonzero((np.arange(len(errors)) < _MOST_CANDIDATES) | is_given)
    kept = kept[: 2 * _MOST_CANDIDATES]
    rows = vote.rows[kept].astype(np.float32)
    return Candidates(numbers[kept], rows, vote.values[kept], errors[kept])
