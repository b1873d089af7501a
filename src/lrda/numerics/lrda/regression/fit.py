"""The fit of a number: source model, corrections, vote, lesson of given labels, and spread."""

from dataclasses import dataclass, field, replace

import numpy as np

from lrda.numerics.arrays import TINY, softmax
from lrda.numerics.gaps import Gaps, fit_gaps
from lrda.numerics.lrda.regression.lesson import fit_lesson
from lrda.numerics.lrda.regression.model import TargetModel, used_columns
from lrda.numerics.lrda.regression.readings import READINGS, Readings, read_target
from lrda.numerics.lrda.regression.reference import JUDGED_ROWS, Reference, fit_reference
from lrda.numerics.lrda.regression.spread import Spread
from lrda.numerics.lrda.regression.voters import Vote, Voters
from lrda.numerics.lrda.regression.weights import WEIGHTS, weighted
from lrda.numerics.lrda.settings import DomainRows
from lrda.numerics.lrda.sources import choose_sources
from lrda.numerics.lrda.table.columns import fit_view
from lrda.numerics.lrda.table.label_residual import MOST_LABELS
from lrda.numerics.lrda.table.own_model import Learner
from lrda.numerics.lrda.vote import stand_ins, without_negligible

_FEWEST_ROWS = 30
_TRUST_IN_LIKELIHOOD = 0.5
_N_BANDS = 3
_UNNOTICED = 0.01
"""A squared change in the vote, as a share of the source's squared error."""


@dataclass(frozen=True)
class Fit:
    """A model, and what its fit found out about the target rows that it ran on."""

    model: TargetModel
    readings: Readings
    vote: Vote
    given: np.ndarray = field(default_factory=lambda: np.empty(0))
    left_out: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The given outcomes, and the error on each when it is left out. Both in standard units."""
    leading_source: int = 0

    @property
    def usual_error(self) -> float:
        """The root mean square error to expect on those rows, in the outcome's units."""
        errors = self.model.spread.errors(self.vote)
        return float(np.sqrt(np.mean(errors**2)) * self.model.voters.reference.units.scale)


def fit_regression(
    sources: list[DomainRows],
    target: DomainRows | None,
    columns: np.ndarray | None,
    seed: int,
    learner: Learner | None = None,
) -> Fit:
    """From shuffled rows, whose `y` is NaN where unknown. Only `columns` are used, if given."""
    sources = [DomainRows(used_columns(source.X, columns), source.y) for source in sources]
    seen = used_columns(target.X, columns) if target else sources[0].X[:JUDGED_ROWS]
    gaps = fit_gaps(np.concatenate([source.X for source in sources]), seen)
    used = _related(sources, gaps, seen)
    source = DomainRows.mixed([sources[i] for i in used], seed)
    reference = fit_reference(source, gaps, seen, seed, learner)
    given = target.y if target else np.full(len(seen), np.nan)
    fit = adapt(reference, DomainRows(seen, given))
    # An outcome that comes close to 0 and never crosses it is an amount.
    is_amount = 0 <= np.fmin.reduce(np.r_[source.y, given]) < reference.units.scale
    model = replace(fit.model, columns=columns, is_amount=bool(is_amount))
    if not target:  # new rows are then taken to be like the source's
        voters = replace(
            model.voters, weights=np.eye(len(READINGS))[0], stand_ins=[0] * len(READINGS)
        )
        model = replace(model, voters=voters)
        fit = replace(fit, vote=voters.vote(seen, fit.readings.members))
    return replace(fit, model=model, leading_source=used[0])


def adapt(reference: Reference, target: DomainRows) -> Fit:
    readings = read_target(reference, target.X)
    known = np.flatnonzero(~np.isnan(target.y))[:MOST_LABELS]
    y, spread = reference.units.standard(target.y[known]), Spread(dict(WEIGHTS["spread"]))
    evidence = _evidence(reference.model.mixed(readings.members)[:, known] - y, reference.error)
    voters, lesson, left_out = _voters(reference, readings, evidence), None, y[:0]
    vote = voters.vote(target.X, readings.members)
    if len(known):
        expected = spread.errors(vote)
        lesson, left_out = fit_lesson(vote, expected, known, y, reference.model.metric)
        spread = spread.measured(left_out / expected[known])
    recent, anchors = _remembered(reference, target.X)
    model = TargetModel(None, voters, evidence, lesson, spread, False, recent, anchors)
    return Fit(model, readings, vote, y, left_out)


def update_regression(model: TargetModel, batch: DomainRows) -> Fit:
    """Read a new batch as the target was read. What given labels have taught is kept.

    The batch is compared with the source afresh. Building on the present correction would turn a
    doubted one into a full one, a step with each batch.
    """
    reference, X = model.voters.reference, used_columns(batch.X, model.columns)
    filled = np.concatenate([X, model.recent[: max(_FEWEST_ROWS - len(X), 0)]])
    readings = read_target(reference, filled)
    voters = _voters(reference, readings, model.evidence)
    recent, anchors = _remembered(reference, filled)
    model = replace(model, voters=voters, recent=recent, anchors=anchors)
    return Fit(model, readings, voters.vote(X, readings.members[..., : len(X)]))


def _voters(reference: Reference, readings: Readings, evidence: np.ndarray) -> Voters:
    scores = weighted(WEIGHTS["vote"], readings.signs) + evidence
    weights = without_negligible(softmax(scores[None])[0])
    votes = reference.model.mixed(readings.members)

    def is_unnoticed(own: int, other: int) -> bool:
        # One more row differs by the outcome's whole spread, since a few rows prove little.
        change = (np.sum((votes[own] - votes[other]) ** 2) + 1) / votes.shape[1]
        return weights[own] * change <= _UNNOTICED * reference.error**2

    return Voters(reference, readings.corrections, weights, stand_ins(weights, is_unnoticed))


def _evidence(errors: np.ndarray, usual: float) -> np.ndarray:
    """Of each reading, from its errors on the labelled rows. Their size is not known in advance."""
    squares = np.sum(errors**2, axis=1) + 2 * usual**2 + TINY
    return -_TRUST_IN_LIKELIHOOD * errors.shape[1] / 2 * np.log(squares)


def _remembered(reference: Reference, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return X[:_FEWEST_ROWS].copy(), reference.project(reference.view.apply(X[:JUDGED_ROWS]))


def _related(sources: list[DomainRows], gaps: Gaps, target: np.ndarray) -> list[int]:
    """Those worth learning from, the best first. Low, middle and high outcomes are the classes."""
    if len(sources) == 1:
        return [0]
    view = fit_view("table-log", gaps, np.concatenate([source.X for source in sources]))
    banded = [
        DomainRows(view.apply(source.X), ranks * _N_BANDS // len(ranks))
        for source in sources
        for ranks in [np.argsort(np.argsort(source.y, kind="stable"))]
    ]
    return choose_sources(banded, view.apply(target), _N_BANDS).used
