"""Which of several sources to learn from."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lrda.numerics.arrays import TINY, one_hot
from lrda.numerics.lrda.settings import DomainRows
from lrda.numerics.neighbours import agreement, nearest, purity_of
from lrda.numerics.sampling import rank_in_class

_JUDGED_ROWS = 1000
_UNRELATED_BELOW = 0.15
_CLEAR_CONFLICT = 0.3
"""What renaming the classes must add to two sources' agreement, beyond doubling it."""


@dataclass(frozen=True)
class SourceChoice:
    used: list[int]
    """The best first."""
    opposed: list[int]
    """Those that give the best one's rows other names."""

    @property
    def backing(self) -> float:
        """The share of the sources with an opinion that are on the side taken."""
        return len(self.used) / (len(self.used) + len(self.opposed))


ONLY_SOURCE = SourceChoice([0], [])


def choose_sources(sources: list[DomainRows], target: np.ndarray, n_classes: int) -> SourceChoice:
    """All rows are in one space.

    The best is opposed by the fewest, has clear classes and lies near the target. Another is left
    out if its classes lie around its centre in no such way as the best's do, unless it alone has
    some class.
    """
    if len(sources) == 1:
        return ONLY_SOURCE
    target = target[:_JUDGED_ROWS] - target.mean(axis=0)
    centred = [
        DomainRows(each.X[:_JUDGED_ROWS] - each.X.mean(axis=0), each.y[:_JUDGED_ROWS])
        for each in sources
    ]
    merits = []
    for source in centred:
        distance = float(nearest(target, source.X, 1).squared_distance.mean())
        merits.append(purity_of(source.X, source.y) / (distance + TINY))
    conflicts = np.zeros((len(sources), len(sources)), bool)
    for i, j in combinations(range(len(sources)), 2):
        # Drift can lay one class on another, and so can centring two sets of different classes.
        conflicts[i, j] = conflicts[j, i] = all(
            _are_opposed(each[i], each[j], n_classes) for each in (centred, sources)
        )
    best, *others = np.lexsort((-np.array(merits), conflicts.sum(axis=1))).tolist()
    related = [
        i
        for i in others
        if not conflicts[best, i] and _is_related(sources[i], sources[best], n_classes)
    ]
    return SourceChoice([best, *related], np.flatnonzero(conflicts[best]).tolist())


def _are_opposed(first: DomainRows, second: DomainRows, n_classes: int) -> bool:
    """Whether the two have the same classes in the same places, under other names."""
    from scipy.optimize import linear_sum_assignment

    first, second = first[:_JUDGED_ROWS], second[:_JUDGED_ROWS]
    there, back = nearest(first.X, second.X, 1).index[:, 0], nearest(second.X, first.X, 1).index
    # A class that the other source lacks has nearest rows there too, but is not theirs in turn.
    mutual = np.flatnonzero(back[there, 0] == np.arange(len(there)))
    names, other_names = first.y[mutual], second.y[there[mutual]]
    counts = one_hot(other_names, n_classes).T @ one_hot(names, n_classes)
    # Each class's first pair would fit some renaming whatever the data.
    renaming = linear_sum_assignment(counts, maximize=True)[1]
    luck = len(set(names)) / len(names) + len(names) ** -0.5
    as_named = max(agreement(names, other_names), 0)
    is_varied = min(np.ptp(names), np.ptp(other_names)) > 0
    renamed = agreement(names, renaming[other_names]) - luck
    return bool(is_varied and renamed > 2 * as_named + _CLEAR_CONFLICT)


def _is_related(source: DomainRows, best: DomainRows, n_classes: int) -> bool:
    if len(np.setdiff1d(source.y, best.y)):
        return True
    shared, odd = np.isin(best.y, source.y), rank_in_class(best.y) % 2 == 1
    first, second, other = (
        _class_pattern(rows, n_classes)
        for rows in (best[shared & odd], best[shared & ~odd], source)
    )
    # The two halves' noise is independent, so their product measures the pattern alone.
    pattern = np.sum(first * second)
    is_clear = pattern > np.sum(first**2 + second**2) / 4
    return not is_clear or np.sum((first + second) / 2 * other) > _UNRELATED_BELOW * pattern


def _class_pattern(rows: DomainRows, n_classes: int) -> np.ndarray:
    """Each class's mean less the mean of those; 0 for an absent class."""
    members = one_hot(rows.y, n_classes)
    present = members.any(axis=0)[:, None]
    means = members.T @ rows.X / np.maximum(members.sum(axis=0), 1)[:, None]
    return present * (means - means.sum(axis=0) / max(present.sum(), 1))
