"""Fit the weights of LRDA's votes and confidences, and write them into the package.

Each set of weights is also fitted without each origin of data in turn. Those go to
`build/left-out.json`, and the other benchmarks score every family with its own.
"""

import json
import multiprocessing
import warnings
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy import optimize
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from suites.lessons import direction_lessons, table_lessons, weights_of
from tasks import run_parts
from threadpoolctl import threadpool_limits

from lrda.estimators import lrda as estimator
from lrda.numerics.lrda import vote
from lrda.numerics.lrda.trust import ROW_SIGNS

LEFT_OUT = Path(__file__).parents[1] / "build" / "left-out.json"
SHIPPED = Path(vote.__file__).with_name("weights.json")
VOTES = {"table": ["table readings", "table subspace"], "directions": ["directions"]}
EVERYTHING = ""
"""In the place of an origin: nothing is left out."""
LOSSES_COUNT = 1.5
HEDGING = {"table readings": 0.7, "table subspace": 1.0, "directions": 2.0}
"""The points of accuracy that a vote gives up for a unit of entropy."""
RIDGE = 0.01
WIDTH_RIDGE = 0.03
ESTIMATES = {"table": (0.03, 0.01), "directions": (0.3, 0.002)}
"""The error up to which an estimate's loss is quadratic, and the ridge. Among tables, a few
hopeless tasks would otherwise lower every estimate."""
N_ROWS = 200


class Observation(NamedTuple):
    votes: dict
    """By name: the signs, and each voter's accuracy."""
    task_signs: dict
    row_signs: np.ndarray
    right: np.ndarray
    accuracy: float
    reliance: float
    blind: float


@cache
def left_out_weights():
    return json.loads(LEFT_OUT.read_text()) if LEFT_OUT.exists() else {}


@contextmanager
def leaving_out(origin):
    """Within this, LRDA uses weights that saw no data of `origin`."""
    known = left_out_weights()
    own = {name: fits.get(origin, fits[EVERYTHING]) for name, fits in known.items()}
    with mock.patch.dict(vote.WEIGHTS, own):
        yield


def in_parallel(function, items):
    global _job
    _job = function, items
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(_one, range(len(items)), 1)


def _one(number):
    return _job[0](_job[1][number])


def observe(lesson, kind):
    with (
        leaving_out(lesson.origin),
        mock.patch.object(estimator, "label_target", wraps=estimator.label_target) as spy,
        warnings.catch_warnings(action="ignore"),
    ):
        model = lesson.task.fit(view="table-log" if kind == "table" else "auto")
    fit, sample = spy.call_args.args
    truth = lesson.task.y_target[sample.numbers]

    def right(proba):
        return model.classes_[proba.argmax(axis=1)] == truth

    votes = {
        ballot.name: (ballot.signs, [100 * right(voter).mean() for voter in ballot.voters])
        for ballot in fit.ballots
    }
    rows, labels, trust = np.arange(N_ROWS) % len(truth), fit.evidence.labels, fit.model.trust
    return Observation(
        votes,
        fit.trust_signs,
        fit.evidence.signs()[rows],
        right(labels)[rows],
        right(labels).mean(),
        trust.reliance,
        trust.blind[labels.argmax(axis=1)].mean(),
    )


def fit_vote(observations, weights, name, hedging):
    """The weights that give the most accuracy to expect, with a bonus for hedging."""
    names = list(observations[0].votes[name][0])
    signs = np.array([list(each.votes[name][0].values()) for each in observations], float)
    signs = signs.transpose(0, 2, 1)
    accuracy = np.array([each.votes[name][1] for each in observations])
    # A few tasks with huge gains would otherwise decide everything.
    gains = 8 * np.arcsinh((accuracy - accuracy[:, :1]) / 8)
    gains[gains < 0] *= LOSSES_COUNT
    # The ridge acts on how a sign varies between tasks. Its mean is for the voters' constants.
    means, spreads = np.tensordot(weights, signs, 1), signs.std(axis=0).max(axis=0)
    is_constant = spreads < 1e-9
    absorbed = np.linalg.lstsq(np.c_[means[:, is_constant], np.ones(len(means))], means)[0][:-1]
    basis = np.eye(len(names))
    basis[is_constant] -= absorbed * ~is_constant
    basis /= np.where(is_constant, 0.3, spreads)
    signs = signs @ basis

    def loss(theta):
        chances = softmax(signs @ theta, axis=1)
        worth = gains - hedging * np.log(chances + 1e-12)
        value = np.vecdot(chances, worth)
        slope = weights[:, None] * chances * (worth - value[:, None])
        return RIDGE * theta @ theta - weights @ value, 2 * RIDGE * theta - np.tensordot(
            slope, signs, 2
        )

    theta = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: dict(zip(names, (basis @ theta).round(3).tolist(), strict=True))}


def fit_trust(observations, weights, origins, kind):
    """The chance that a label is right; then how far a task's accuracy strays from their mean."""
    names = [name for name in observations[0].task_signs if name != "constant"]
    task_signs = np.array([[each.task_signs[name] for name in names] for each in observations])
    centre, spread = task_signs.mean(axis=0), task_signs.std(axis=0) + 1e-9
    task_signs = np.c_[(task_signs - centre) / spread, np.ones(len(task_signs))]
    row_signs, right, reliance, blind, accuracy = (
        np.array([getattr(each, name) for each in observations])
        for name in ("row_signs", "right", "reliance", "blind", "accuracy")
    )
    # The rows settle which labels of one task are the safer. They are many, so their signs are
    # scaled up, out of the penalty's way.
    rows = np.c_[10 * np.concatenate(row_signs), np.repeat(task_signs[:, :-1], N_ROWS, axis=0)]
    model = LogisticRegression(alpha=0.01, solver="newton-cholesky")
    model.fit(rows, right.ravel(), np.repeat(weights * reliance / N_ROWS, N_ROWS))
    of_rows = 10 * model.coef_[0, : len(ROW_SIGNS)]
    row_odds, (ordinary_error, ridge) = row_signs @ of_rows, ESTIMATES[kind]

    def estimated(theta):
        chances = expit(row_odds + (task_signs @ theta)[:, None])
        slopes = reliance * np.mean(chances * (1 - chances), axis=1)
        return reliance * chances.mean(axis=1) + (1 - reliance) * blind, slopes

    def misfit(theta, weights=weights):
        (estimates, slopes), penalised = estimated(theta), np.r_[theta[:-1], 0]
        sizes = np.hypot(estimates - accuracy, ordinary_error)
        slope = (weights * (estimates - accuracy) / sizes * slopes) @ task_signs
        return weights @ sizes + ridge * penalised @ penalised, slope + 2 * ridge * penalised

    def minimised(loss):
        return optimize.minimize(loss, np.zeros(len(names) + 1), jac=True, method="L-BFGS-B").x

    of_tasks = minimised(misfit)
    # The range must hold on new kinds of data, so it is fitted to errors on data left out.
    estimates, folds = np.empty(len(weights)), np.unique(origins, return_inverse=True)[1] % 10
    for fold in set(folds):
        theta = minimised(partial(misfit, weights=weights * (folds != fold)))
        estimates[folds == fold] = estimated(theta)[0][folds == fold].clip(0.01, 0.99)
    errors = (accuracy - estimates) / np.sqrt(estimates * (1 - estimates))
    stakes = weights * np.sqrt(estimates * (1 - estimates))

    def beyond(side):
        """A tenth of the tasks should lie beyond it: the pinball loss, on the scale of accuracy."""

        def loss(theta):
            widths, slopes = np.exp(task_signs @ theta), np.r_[theta[:-1], 0]
            excess = side * errors - widths
            value = stakes @ (0.02 * np.logaddexp(0, excess / 0.02) - 0.1 * excess)
            slope = -(stakes * (expit(excess / 0.02) - 0.1) * widths) @ task_signs
            return value + WIDTH_RIDGE * slopes @ slopes, slope + 2 * WIDTH_RIDGE * slopes

        return loss

    def named(theta):
        slopes = theta[:-1] / spread
        values = np.r_[slopes, theta[-1] - slopes @ centre].round(3).tolist()
        return dict(zip([*names, "constant"], values, strict=True))

    chance = dict(zip(ROW_SIGNS, of_rows.round(3).tolist(), strict=True))
    return {
        f"{kind} chance": chance | named(of_tasks),
        f"{kind} below": named(minimised(beyond(-1))),
        f"{kind} above": named(minimised(beyond(1))),
    }


def fit_kind(kind, folder, votes):
    """Stage by stage, since each sees what the earlier ones give with its origin left out."""
    lessons = list((table_lessons if kind == "table" else direction_lessons)(folder))
    known = left_out_weights()
    known |= {name: {EVERYTHING: {}} for name in votes}
    origins = np.array([lesson.origin for lesson in lessons])
    for name in [*votes, None]:
        seen = in_parallel(lambda lesson: observe(lesson, kind), lessons)

        def fit_without(origin, name=name, seen=seen):
            kept = [
                i
                for i, each in enumerate(seen)
                if origins[i] != origin and VOTES[kind][0] in each.votes
            ]
            observations, weights = [seen[i] for i in kept], weights_of([lessons[i] for i in kept])
            if name:
                return fit_vote(observations, weights, name, HEDGING[name])
            return fit_trust(observations, weights, origins[kept], kind)

        left_out = [EVERYTHING, *np.unique(origins).tolist()]
        for origin, fits in zip(left_out, in_parallel(fit_without, left_out), strict=True):
            for fitted, weights in fits.items():
                known.setdefault(fitted, {})[origin] = weights
    LEFT_OUT.parent.mkdir(exist_ok=True)
    LEFT_OUT.write_text(json.dumps(known))


def require_left_out(kind, folder):
    if VOTES[kind][0] not in left_out_weights():
        fit_kind(kind, folder, VOTES[kind])


def refit(kind, folder, votes):
    fit_kind(kind, folder, votes)
    own = {
        name: fits[EVERYTHING] for name, fits in left_out_weights().items() if name.startswith(kind)
    }
    SHIPPED.write_text(json.dumps(json.loads(SHIPPED.read_text()) | own, indent=1) + "\n")


def table(folder, seeds):
    refit("table", folder, VOTES["table"])


def directions(folder, seeds):
    refit("directions", folder, VOTES["directions"])


def trust(folder, seeds):
    """Only the confidences, after a change that leaves the votes as they are."""
    for kind, votes in VOTES.items():
        refit(kind, folder, [name for name in votes if name not in left_out_weights()])


if __name__ == "__main__":
    run_parts(__doc__, table, directions, optional=[trust])
