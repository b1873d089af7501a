"""The linear path: cautious self-training that estimates the target's class shares and offset."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, Array, normalised, ramp, softmax, unit_rows
from lrda.numerics.lrda.directions.offsets import offset_given, share_trust
from lrda.numerics.lrda.directions.source_model import Discriminant, LinearPath
from lrda.numerics.lrda.model import Steps
from lrda.numerics.lrda.shared.rounds import factors_toward
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.lrda.views import Embedding
from lrda.numerics.moments import Moments
from lrda.records import record

_N_ROUNDS = 6
_TEMPERATURE = 0.2
_SMOOTHING = 0.7
_SOURCE_PART = 0.65
_ESTIMATED_PART = 0.7
"""Of the prior. The rest is the source's shares, so that no class feeds on itself unchecked."""
_OTHER_SHARES = (0.2, 0.38)
"""The part of the rows that must change class for other shares to be suspected, and believed."""
RELIABLE = (0.45, 0.62)
_AS_CLEAR = (0.9, 1.1)


@record("lrda.linear-voters")
class LinearVoters:
    """The source model on the target's rows less their offset, as it is and self-trained."""

    source_model: Discriminant
    log_shares: Array
    path: LinearPath
    offset: Array
    source_part: float
    """Of the source model as it is."""
    target_moments: Moments
    purity: float

    def vote(self, steps: Steps) -> tuple[Array, Array]:
        rows = steps.rows - self.offset
        source_proba = softmax(self.source_model.path.logits(rows) + self.log_shares)
        trained = normalised(softmax(self.path.logits(rows)) ** 2)
        return (1 - self.source_part) * trained + self.source_part * source_proba, source_proba

    def for_source(self, embedding: Embedding) -> LinearVoters:
        return self


@dataclass(frozen=True)
class LinearFit:
    offset: np.ndarray
    source_proba: np.ndarray
    """What the source model says of the target's rows less `offset`."""
    counted_shares: np.ndarray
    """Those of the last round's labels, or the stated ones."""
    shares: np.ndarray
    """The source's, unless the target's are clearly different."""


def fit_linear(
    task: Task, model: Discriminant, graph: sparse.csr_array, purity: float
) -> LinearFit:
    target, shares, path = task.target, task.expected_shares, model.path
    trust = share_trust(target, model.moments, path)
    offset = offset_given(shares, target, model.moments)
    centred, trusting = (
        model.retained(target - move) for move in (offset, offset - offset @ trust)
    )
    # If centring alone shows the classes as clearly as the source does, the offset was drift.
    trust *= (1 - ramp(centred, *_AS_CLEAR)) * (task.stated_shares is None)
    # After a hard shift the first labels lean to a few classes. Believing them would run away.
    reliability = ramp(max(centred, trusting), *RELIABLE)
    for round_ in range(_N_ROUNDS):
        offset = offset_given(shares, target, model.moments)
        offset -= reliability * (offset @ trust)
        estimated, evidence = _steadied(shares, task)
        expected = _ESTIMATED_PART * estimated + (1 - _ESTIMATED_PART) * task.expected_shares
        path = replace(path, bias=reliability * evidence * np.log(expected + 1e-6))
        logits = path.logits(target - offset)
        spread = float((logits - logits.mean(axis=1, keepdims=True)).std()) + TINY
        proba = softmax(logits / (_TEMPERATURE * spread))
        if task.stated_shares is not None:
            factors = factors_toward(shares, proba, n_steps=50)
            proba = normalised(proba * factors)
            path = replace(path, bias=path.bias + _TEMPERATURE * spread * np.log(factors))
        labels = task.propagated(proba, graph, _SMOOTHING * purity, 5)
        if task.stated_shares is None:
            shares = labels.mean(axis=0)
        if round_ < _N_ROUNDS - 1:
            path = _self_trained(model, labels.T @ (target - offset), path.bias)
    counted, (estimated, evidence) = shares, _steadied(shares, task)
    # Errors leak rows into absent classes, so a small share is more likely smaller still.
    trimmed = estimated * np.minimum(estimated / (task.expected_shares + TINY), 1)
    shares = (1 - evidence) * task.expected_shares + evidence * trimmed / trimmed.sum()
    source_proba = softmax(model.path.logits(target - offset) + task.log_shares)
    return LinearFit(offset, source_proba, counted, shares)


def _self_trained(model: Discriminant, target_sums: np.ndarray, prior: np.ndarray) -> LinearPath:
    """The source's class directions, turned part of the way to the target's."""
    # One source mean among the target's rows keeps an empty class's direction defined.
    directions = unit_rows(model.path.mapped(target_sums + model.moments.means)).T
    weights = _SOURCE_PART * model.path.weights + (1 - _SOURCE_PART) * model.sharpness * directions
    return replace(model.path, weights=weights, bias=prior)


def belief_in(change: np.ndarray) -> float:
    """0 to 1. Wrong labels alone explain a small `change` of the class shares."""
    return ramp(np.abs(change).sum() / 2, *_OTHER_SHARES)


def _steadied(shares: np.ndarray, task: Task) -> tuple[np.ndarray, float]:
    """`shares` with half a row a class from the source's; and, 0 to 1, how clearly they differ."""
    part = len(task.target) / (len(task.target) + task.n_classes / 2)
    change = part * (shares - task.expected_shares)
    return task.expected_shares + change, belief_in(change)
