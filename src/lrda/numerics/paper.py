"""The paper's equation 8, and the loop that minimises it. paper_steps.py explains the symbols."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lrda.numerics.arrays import one_hot
from lrda.numerics.paper_ridge import RidgeRows
from lrda.numerics.paper_steps import (
    Classifier,
    joint_classifier,
    nearest_orthonormal,
    printed_classifier,
    printed_subspace,
    turn_subspace,
    typical_row,
)


@dataclass(frozen=True)
class Weights:
    """Of the source's loss, the penalties and the MMD."""

    alpha: float
    beta: float
    gamma: float


@dataclass(frozen=True)
class PaperProblem:
    """The data. Labels are one-hot, and a target row without a label is all zero."""

    source: RidgeRows
    Y_source: np.ndarray
    target: RidgeRows
    Y_target: np.ndarray

    @cached_property
    def delta(self) -> np.ndarray:
        return self.source.X.mean(axis=0) - self.target.X.mean(axis=0)

    @cached_property
    def unlabelled(self) -> np.ndarray:
        return self.Y_target.sum(axis=1) == 0

    def scores(self, U: np.ndarray) -> np.ndarray:
        """The scores of the target rows without a label."""
        return (self.target.X @ U)[self.unlabelled]

    def filled(self, guesses: np.ndarray) -> np.ndarray:
        """F: the given target labels, and `guesses` in the other rows."""
        F = self.Y_target.copy()
        F[self.unlabelled] = guesses
        return F

    def with_source_rows(self, keep: np.ndarray) -> PaperProblem:
        """The other source rows are gone, also where the source stands in for the target."""
        source = RidgeRows(self.source.X[keep]), self.Y_source[keep]
        target = source if self.target is self.source else (self.target, self.Y_target)
        return PaperProblem(*source, *target)


@dataclass(frozen=True)
class State:
    """The unknowns of equation 8."""

    theta: np.ndarray
    source: Classifier
    target: Classifier
    F: np.ndarray

    def fused(self, phi: float) -> np.ndarray:
        """Equation 7: the weights that score a row."""
        return phi * self.source.U + (1 - phi) * self.target.U


def objective_terms(problem: PaperProblem, weights: Weights, state: State) -> dict[str, float]:
    """Equation 8 under "objective", and its weighted terms."""
    both = state.source, state.target
    terms = {
        "source loss": weights.alpha
        * np.square(problem.source.X @ state.source.U - problem.Y_source).sum(),
        "target loss": np.square(problem.target.X @ state.target.U - state.F).sum(),
        "ridge": weights.beta * sum(np.square(c.U).sum() for c in both),
        "residual": weights.beta * sum(np.linalg.norm(c.W, axis=1).sum() for c in both),
        "mmd": weights.gamma * np.square(problem.delta @ state.theta).sum(),
    }
    return {
        name: float(value) for name, value in {"objective": sum(terms.values()), **terms}.items()
    }


def source_start(
    problem: PaperProblem, weights: Weights, r: int, rng: np.random.RandomState
) -> State:
    """Ridge regression on the source, F from its scores, and ridge regression on F."""
    n_columns, n_classes = len(problem.delta), problem.Y_source.shape[1]
    ridge = np.full(n_columns, weights.beta)
    U_source = problem.source.ridge(problem.Y_source, ridge / weights.alpha)
    scores = problem.scores(U_source)
    F = problem.filled(
        nearest_orthonormal(scores, one_hot(scores.argmax(axis=1), n_classes, scores.dtype))
    )
    Us = U_source, problem.target.ridge(F, ridge)
    # Equation 17 with equal weights, scaled to the slope of the ℓ2,1 norm.
    ms = [np.full(n_columns, 0.125 / typical_row(U)) for U in Us]
    spare = rng.uniform(size=(n_columns, r))
    theta = printed_subspace(Us, ms, problem.delta, spare, weights.beta, weights.gamma)
    # All of U starts as residual: a row that starts at zero would hardly leave it.
    source, target = (Classifier(np.zeros((r, n_classes)), U, U) for U in Us)
    return State(theta, source, target, F)


def random_start(
    problem: PaperProblem, weights: Weights, r: int, rng: np.random.RandomState
) -> State:
    """Algorithm 1, line 1: everything uniform on [0, 1]. It leaves F open; line 7 gives it."""
    n_columns, n_classes = len(problem.delta), problem.Y_source.shape[1]
    Us = rng.uniform(size=(2, n_columns, n_classes))
    theta = np.linalg.qr(rng.uniform(size=(n_columns, r))).Q
    source, target = (_projected(U, theta) for U in Us)
    return State(theta, source, target, problem.filled(problem.scores(target.U)))


def descent_round(problem: PaperProblem, weights: Weights, state: State) -> State:
    """Each step minimises the objective, or a bound that touches it, inside the constraints."""
    sides = (problem.source, problem.Y_source, weights.alpha), (problem.target, state.F, 1.0)
    ms = state.source.row_weights(), state.target.row_weights()
    classifiers = [
        joint_classifier(rows, Y, state.theta, m, weights.beta / weight)
        for (rows, Y, weight), m in zip(sides, ms, strict=True)
    ]
    theta, (source, target) = turn_subspace(
        classifiers,
        [weights.beta * m for m in ms],
        [weight * rows.curvature + weights.beta for rows, _, weight in sides],
        problem.delta,
        state.theta,
        weights.gamma,
    )
    guesses = nearest_orthonormal(problem.scores(target.U), state.F[problem.unlabelled])
    return State(theta, source, target, problem.filled(guesses))


def printed_round(problem: PaperProblem, weights: Weights, state: State) -> State:
    """Algorithm 1, lines 3 to 8."""
    sides = (problem.source, problem.Y_source), (problem.target, state.F)
    classifiers = state.source, state.target
    ms = [classifier.row_weights() for classifier in classifiers]
    Us = [
        printed_classifier(rows, Y, classifier.U - classifier.W, m, weights.beta / weights.alpha)
        for (rows, Y), classifier, m in zip(sides, classifiers, ms, strict=True)
    ]
    theta = printed_subspace(Us, ms, problem.delta, state.theta, weights.beta, weights.gamma)
    source, target = (_projected(U, theta) for U in Us)
    return State(theta, source, target, problem.filled(problem.scores(target.U)))


def _projected(U: np.ndarray, theta: np.ndarray) -> Classifier:
    V = theta.T @ U
    return Classifier(V, U - theta @ V, U)


STARTS = {"source": source_start, "random": random_start}
UPDATES = {"descent": descent_round, "printed": printed_round}


def minimise(
    problem: PaperProblem,
    weights: Weights,
    state: State,
    update: str,
    tol: float,
    rounds: Iterable[int],
) -> tuple[State, list[dict[str, float]]]:
    """The last state, and the objective's terms after each round.

    It ends when the objective changes by less than the share `tol`, or when descent has reached
    the rounding error.
    """
    history, previous = [], np.inf
    for _ in rounds:
        proposed = UPDATES[update](problem, weights, state)
        terms = objective_terms(problem, weights, proposed)
        if update == "descent" and terms["objective"] > previous:
            break
        state = proposed
        history.append(terms)
        if abs(previous - terms["objective"]) < tol * terms["objective"]:
            break
        previous = terms["objective"]
    return state, history
