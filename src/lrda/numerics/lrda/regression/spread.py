"""How large each row's error is likely to be, and the intervals that follow from it."""

import numpy as np
from scipy.special import stdtr, stdtrit

from lrda.numerics.arrays import TINY
from lrda.numerics.lrda.regression.voters import Vote
from lrda.numerics.lrda.regression.weights import weighted
from lrda.records import record

FREEDOM = 5
"""Of the Student distribution that errors follow, until measured ones say otherwise."""
_T_VALUES = np.r_[0, np.geomspace(0.1, 12, 40), 1e6]
_PRIOR_LABELS = 3
_PRIOR_MISSES = 2
_MEAN_SIZE = 0.735
"""The mean absolute value of that distribution, at a variance of 1."""
_UNIT_VARIANCE = (1 - 2 / FREEDOM) ** 0.5


@record("lrda.regression.spread")
class Spread:
    weights: dict[str, float]
    """Of each doubt."""
    factor: float = 1
    t_values: np.ndarray | None = None
    multiples: np.ndarray | None = None
    """The half-width of an interval, in multiples of `errors`, at the coverage of each t."""

    def errors(self, vote: Vote) -> np.ndarray:
        """The root mean square error to expect of each row."""
        return self.factor * np.sqrt(weighted(self.weights, vote.doubts)) + TINY

    def multiple(self, coverage: float) -> float:
        t = stdtrit(FREEDOM, (1 + coverage) / 2)
        if self.t_values is None or self.multiples is None:
            return float(t * _UNIT_VARIANCE)
        return float(np.interp(t, self.t_values, self.multiples))

    def measured(self, scores: np.ndarray) -> Spread:
        """After seeing these errors of left-out rows, each as a multiple of what was expected.

        A few set the scale. A quantile is read from them as far as enough lie beyond it.
        """
        n_scores, scores = len(scores), np.sort(np.abs(scores))
        size = (scores.sum() / _MEAN_SIZE + _PRIOR_LABELS) / (n_scores + _PRIOR_LABELS)
        factor = np.sqrt((scores @ scores + _PRIOR_LABELS) / (n_scores + _PRIOR_LABELS))
        coverage = 2 * stdtr(FREEDOM, _T_VALUES) - 1
        n_beyond = n_scores * (1 - coverage)
        trust = n_beyond / (n_beyond + _PRIOR_MISSES)
        seen = np.quantile(scores, coverage, method="weibull")
        multiples = trust * seen + (1 - trust) * size * _UNIT_VARIANCE * _T_VALUES
        multiples = np.maximum.accumulate(multiples) / factor
        return Spread(self.weights, float(self.factor * factor), _T_VALUES, multiples)
