"""The linear path: cautious self-training that assumes nothing about the target's class shares."""

from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.arrays import TINY, ramp, softmax, unit_rows
from lrda.numerics.lrda.offsets import completeness, offset_given, share_trust
from lrda.numerics.lrda.problem import Problem
from lrda.numerics.lrda.teacher import LinearPath, Teacher, fit_teacher
from lrda.numerics.neighbours import neighbour_graph

N_NEIGHBOURS = 7
_N_ROUNDS = 6
_TEMPERATURE = 0.2
_SOURCE_PART = 0.65
_ESTIMATED_PART = 0.7
"""Of the prior. The rest is the source's shares, so that no class feeds on itself unchecked."""
_SKEW = (0.28, 0.42)
_SKEWED_PRIOR = 1.5
_RELIABLE = (0.45, 0.62)


@dataclass(frozen=True)
class LinearFit:
    teacher: Teacher
    path: LinearPath
    """For target rows from which `offset` was taken."""
    offset: np.ndarray
    labels: np.ndarray
    source_proba: np.ndarray
    """What the source's classifier says of the same rows."""
    retained: float
    """The teacher's top logit on the target, as a share of that on the source."""

    @property
    def reliability(self) -> float:
        return ramp(self.retained, *_RELIABLE)


def fit_linear(problem: Problem, neighbours: np.ndarray, purity: float) -> LinearFit:
    """Label the target while estimating its class shares and its offset."""
    teacher = fit_teacher(problem)
    fit = (
        _on_directions(problem, teacher, neighbours, purity)
        if problem.spherical
        else _on_table(problem, teacher)
    )
    source_logits = teacher.path.logits(problem.target - fit.offset) + problem.log_shares
    return replace(fit, source_proba=softmax(source_logits))


def fused(
    source_path: LinearPath, target_sums: np.ndarray, sharpness: float, prior: np.ndarray
) -> LinearPath:
    """The source's class directions, turned part of the way to the target's."""
    directions = sharpness * unit_rows(source_path.mapped(target_sums)).T
    weights = _SOURCE_PART * source_path.weights + (1 - _SOURCE_PART) * directions
    return replace(source_path, weights=weights, bias=prior)


def _log_prior(problem: Problem, shares: np.ndarray) -> np.ndarray:
    return np.log(
        _ESTIMATED_PART * problem.steadied(shares)
        + (1 - _ESTIMATED_PART) * problem.expected_shares
        + 1e-6
    )


def _on_table(problem: Problem, teacher: Teacher) -> LinearFit:
    """Drift is already corrected, so only the prior moves: expectation-maximisation."""
    logits, prior = teacher.path.logits(problem.target), problem.log_shares
    for _ in range(_N_ROUNDS):
        prior = _log_prior(problem, problem.clamped(softmax(logits + prior)).mean(axis=0))
    labels = problem.clamped(softmax(logits + prior))
    path = replace(teacher.path, bias=teacher.path.bias + prior)
    return LinearFit(teacher, path, np.zeros_like(problem.target[0]), labels, labels, 1.0)


def _on_directions(
    problem: Problem, teacher: Teacher, neighbours: np.ndarray, purity: float
) -> LinearFit:
    target, shares = problem.target, problem.expected_shares
    graph = neighbour_graph(neighbours[:, :N_NEIGHBOURS])
    smoothing = float(np.clip(1.6 * purity - 0.25, 0, 0.7))
    trust = share_trust(target, teacher.moments, teacher.path)
    offset = offset_given(shares, target, teacher.moments)
    centred, trusting = (
        teacher.path.logits(target - move) for move in (offset, offset - offset @ trust)
    )
    trust *= 1 - ramp(purity, 0.7, 0.85) * completeness(centred, shares, teacher)
    retained = max(teacher.retained(centred), teacher.retained(trusting))
    # After a hard shift the first labels lean to a few classes. Believing them would run away.
    reliability = ramp(retained, *_RELIABLE)
    path = teacher.path
    for round_ in range(_N_ROUNDS):
        offset = offset_given(shares, target, teacher.moments)
        offset -= reliability * (offset @ trust)
        skew = reliability * ramp(
            np.abs(problem.steadied(shares) - problem.expected_shares).sum() / 2, *_SKEW
        )
        prior = (skew * _SKEWED_PRIOR + (1 - skew) * ramp(retained, 0.8, 1)) * _log_prior(
            problem, shares
        )
        path = replace(path, bias=prior)
        logits = path.logits(target - offset)
        spread = float((logits - logits.mean(axis=1, keepdims=True)).std()) + TINY
        labels = problem.propagated(softmax(logits / (_TEMPERATURE * spread)), graph, smoothing, 5)
        shares = labels.mean(axis=0)
        if round_ < _N_ROUNDS - 1:
            # One source mean among the target's rows keeps an empty class's direction defined.
            sums = labels.T @ (target - offset) + teacher.moments.means
            path = fused(teacher.path, sums, teacher.sharpness, prior)
    return LinearFit(teacher, path, offset, labels, labels, retained)
