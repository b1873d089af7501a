"""What is measured of the domains before they are aligned, and the class shares to aim for."""

from dataclasses import dataclass

import numpy as np

from lrda.numerics.arrays import TINY, one_hot, ramp
from lrda.numerics.lrda.embedding import Embedded
from lrda.numerics.lrda.linear import N_NEIGHBOURS, LinearFit, fit_linear
from lrda.numerics.lrda.problem import Problem
from lrda.numerics.neighbours import agreement, nearest_others

_GIVEN_WEIGHT = 4.0
_HUB_DISCOUNT = 0.5
_HUB_PURITIES = (0.6, 0.75)
_EVIDENCE = (0.2, 0.38)
_UNRELIABLE_DISCOUNT = 0.02
_SOURCE_TEMPERATURE = 0.1
_UNRELATED_BELOW = 0.15


@dataclass(frozen=True)
class Clusters:
    """How far the source's classes follow its neighbourhoods."""

    purity: float
    accuracy: float
    """Of a vote among each row's neighbours."""
    squared_distance: float
    """From a typical row to its fifth neighbour."""


def pooled(
    sources: list[Embedded], weights: np.ndarray, target: Embedded, n_classes: int
) -> Problem:
    """All sources as one. Labelled target rows join them, last, and count for more."""
    known, spherical = target.y >= 0, target.embedding.view.spherical
    rows = np.concatenate([source.rows for source in sources])
    labelled = target.rows[known] - spherical * (target.rows.mean(axis=0) - rows.mean(axis=0))
    sizes = [*(len(source.y) for source in sources), len(labelled)]
    return Problem(
        source=np.concatenate([rows, labelled]),
        y=np.concatenate([*(source.y for source in sources), target.y[known]]),
        weights=np.repeat(np.array([*weights, _GIVEN_WEIGHT], np.float32), sizes),
        target=target.rows,
        given=target.y,
        n_classes=n_classes,
        spherical=spherical,
    )


def measure_clusters(source: Embedded, problem: Problem) -> Clusters:
    found = nearest_others(problem.placed(source.rows[:4000]), 5, n_queries=800)
    if not found.index.size:
        return Clusters(0.0, 0.0, 1.0)
    y, around = source.y[: len(found.index)], source.y[found.index]
    # No two sets of these weights have one sum, so class names never break a tie.
    votes = sum(
        (1 + 0.1 / 2**rank) * one_hot(column, problem.n_classes)
        for rank, column in enumerate(around.T)
    )
    accuracy = float(np.mean(np.argmax(votes, axis=1) == y))
    return Clusters(
        max(0.0, agreement(y, around)), accuracy, float(np.median(found.squared_distance[:, -1]))
    )


def target_neighbours(problem: Problem, k: int, purity: float = 1) -> np.ndarray:
    # A few rows are no graph: all would be each other's neighbours.
    k = min(max(k, N_NEIGHBOURS), len(problem.target) // 10)
    rows = problem.placed(problem.target - problem.target.mean(axis=0))
    found = nearest_others(rows, k)
    # Noisy rows have hubs, which are near to everything. Make those less attractive.
    if k and (discount := _HUB_DISCOUNT * (1 - ramp(purity, *_HUB_PURITIES))):
        found = nearest_others(rows, k, handicap=-discount * found.squared_distance.mean(axis=1))
    return found.index


def target_shares(problem: Problem, linear: LinearFit) -> np.ndarray:
    """The source's class shares, unless the linear path finds clearly different ones."""
    estimated, expected = problem.steadied(linear.labels.mean(axis=0)), problem.expected_shares
    distance = np.abs(estimated - expected).sum() / 2 - _UNRELIABLE_DISCOUNT * (
        1 - linear.reliability
    )
    evidence = ramp(distance, *_EVIDENCE)
    # Errors leak rows into absent classes, so a small share is more likely smaller still.
    trimmed = estimated * np.minimum(estimated / (expected + TINY), 1)
    return (1 - evidence) * expected + evidence * trimmed / trimmed.sum()


def source_weights(sources: list[Embedded], target: Embedded, n_classes: int) -> np.ndarray:
    """How much each source's rows count: 1 for the best, 0 for one unrelated to the target.

    A good source's classifier gives neighbouring target rows the same label.
    """
    unlabelled = Embedded(
        target.embedding, target.features, target.rows, np.full_like(target.y, -1)
    )
    problems = [pooled([source], np.ones(1), unlabelled, n_classes) for source in sources]
    neighbours = target_neighbours(problems[0], N_NEIGHBOURS)
    merits, guesses = [], []
    for source, problem in zip(sources, problems, strict=True):
        linear = fit_linear(problem, neighbours, measure_clusters(source, problem).purity)
        chance = problem.source_shares.max()
        skill = ramp((linear.teacher.accuracy - chance) / (1 - chance + TINY), 0.05, 0.4)
        first = linear.source_proba.argmax(axis=1)
        smoothness = agreement(first, first[neighbours[:, :5]]) if neighbours.size else 1.0
        merits.append(skill * smoothness * min(linear.retained, 1) ** 0.5)
        guesses.append(linear.labels.argmax(axis=1))
    best = int(np.argmax(merits))
    weights = np.exp((np.array(merits) - merits[best]) / _SOURCE_TEMPERATURE)
    for i, source in enumerate(sources):
        comparable = np.isin(guesses[best], source.y)
        if len(np.setdiff1d(source.y, sources[best].y)):
            weights[i] = max(weights[i], 0.5)  # it alone can teach some classes
        elif (
            i != best
            and agreement(guesses[best][comparable], guesses[i][comparable]) < _UNRELATED_BELOW
        ):
            weights[i] = 0
    return weights
