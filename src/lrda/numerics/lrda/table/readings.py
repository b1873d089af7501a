"""The readings of what has changed between a table's domains, and the vote among them."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from lrda.numerics.lrda.settings import DomainRows
from lrda.numerics.lrda.shared.rounds import factors_toward
from lrda.numerics.lrda.table.corrections import Comparison, mean_correction
from lrda.numerics.lrda.table.reference import JUDGED_ROWS, Reference
from lrda.numerics.lrda.table.shares import factors_despite_offset, factors_from_proba
from lrda.numerics.lrda.table.signs import Signs, Surroundings, reading_signs, task_signs
from lrda.numerics.lrda.table.voters import Reading, TableVoters
from lrda.numerics.lrda.views import Correction
from lrda.numerics.lrda.vote import Ballot, stand_ins

_DOUBT_IN_SHARES = 0.2
_UNNOTICED = 0.02
"""A change in the vote on a class, as a share of that vote."""


@dataclass(frozen=True)
class Outcome:
    """The target's rows under one reading."""

    reading: Reading
    source_proba: np.ndarray
    """Before the reading's class factors."""
    surroundings: Surroundings
    shares: np.ndarray
    """Those that the reading assumes."""

    @cached_property
    def proba(self) -> np.ndarray:
        return self.reading.proba(self.source_proba)

    def reweighed(self, class_factors: np.ndarray, *, assumes_them: bool = True) -> Outcome:
        reading = replace(self.reading, class_factors=class_factors)
        shares = reading.proba(self.source_proba).mean(axis=0) if assumes_them else self.shares
        return replace(self, reading=reading, shares=shares)


@dataclass(frozen=True)
class Consensus:
    """What the readings together say of the target."""

    voters: TableVoters
    ballot: Ballot
    task_signs: Signs
    proba: np.ndarray
    shares: np.ndarray
    """Those that the readings assume."""
    features: np.ndarray
    corrected: Surroundings
    """These two are under the voters' mean correction."""
    uncorrected: Surroundings


def weigh_readings(
    reference: Reference,
    comparison: Comparison,
    target: DomainRows,
    stated_shares: np.ndarray | None = None,
    usual_factors: np.ndarray | None = None,
) -> Consensus:
    """`usual_factors` weigh the classes of the `comparison`'s source if no share has changed."""
    named = read_target(reference, comparison, target.X, stated_shares, usual_factors)
    measures = {name: each.surroundings.measures(each.proba) for name, each in named.items()}
    change = np.mean(named["shares"].proba - named["none"].proba, axis=0)
    of_task = task_signs(reference, measures, comparison.drift_odds(reference.covariation), change)
    outcomes = list(named.values())
    ballot = Ballot(
        "table readings", [each.proba for each in outcomes], reading_signs(measures, of_task)
    )
    weights = ballot.weights(target.y)
    counted, parts = list(compress(outcomes, weights)), weights[weights > 0]
    proba, shares = ballot.result(weights), weights @ [each.shares for each in outcomes]
    corrections = [each.reading.correction for each in counted]
    correction = mean_correction(comparison.view, corrections, parts)
    readings = _sharing_corrections(counted, parts, proba)
    features = reference.view(correction).apply(target.X)
    return Consensus(
        voters=TableVoters(reference, readings, parts.tolist(), correction),
        ballot=ballot,
        task_signs=of_task,
        proba=proba.astype(np.float32),
        shares=shares,
        features=features,
        corrected=Surroundings.of(features, reference),
        uncorrected=named["none"].surroundings,
    )


def _sharing_corrections(
    outcomes: list[Outcome], weights: np.ndarray, voted: np.ndarray
) -> list[Reading]:
    """Each reading takes the correction of a heavier one, if the vote would hardly notice."""

    def is_unnoticed(own: int, other: int) -> bool:
        instead = outcomes[own].reading.proba(outcomes[other].source_proba)
        changes = np.abs(instead - outcomes[own].proba).sum(axis=0)
        # Rare classes count as much as common ones, and a few rows prove little.
        return weights[own] * np.mean((changes + 1) / (voted.sum(axis=0) + 1)) < _UNNOTICED

    return [
        replace(own.reading, correction=outcomes[other].reading.correction)
        for own, other in zip(outcomes, stand_ins(weights, is_unnoticed), strict=True)
    ]


def read_target(
    reference: Reference,
    comparison: Comparison,
    X: np.ndarray,
    stated_shares: np.ndarray | None,
    usual_factors: np.ndarray | None,
) -> dict[str, Outcome]:
    """Nothing has changed; the class shares have; the columns have drifted; or both."""
    same_shares = np.ones(len(reference.shares))

    def corrected(correction: Correction) -> Outcome:
        features = reference.view(correction).apply(X)
        reading, proba = Reading(correction, same_shares), reference.proba(correction, X, features)
        return Outcome(reading, proba, Surroundings.of(features, reference), reference.shares)

    def onto_moments(class_factors: np.ndarray) -> Correction:
        return comparison.with_flags_recoded(comparison.onto_moments(class_factors))

    def tempered(factors: np.ndarray) -> np.ndarray:
        """No share is known for sure, so rare classes get some benefit of the doubt."""
        return factors * (factors * reference.shares + 1e-4) ** -_DOUBT_IN_SHARES

    none = corrected(comparison.view.correction)
    if stated_shares is not None:
        taught = np.where(reference.shares > 0, stated_shares, 0)
        moved = corrected(onto_moments(taught / (reference.shares + 1e-9)))
        none, moved = (
            each.reweighed(factors_toward(taught, each.proba, n_steps=30)) for each in (none, moved)
        )
        return {"none": none, "shares": none, "moments": moved, "joint": moved}
    moments = corrected(onto_moments(same_shares if usual_factors is None else usual_factors))
    # Far rows are squeezed by the damped tails, and would pass for the narrow spread of one class.
    narrowness = np.minimum(none.reading.correction.gain / moments.reading.correction.gain, 1)
    features = reference.view(moments.reading.correction).apply(X[:JUDGED_ROWS])
    rows = reference.embedding.project(features * narrowness.astype(np.float32))
    rows += np.mean(none.surroundings.rows - rows, axis=0)
    factors = factors_despite_offset(rows, reference)
    return {
        "none": none.reweighed(tempered(same_shares), assumes_them=False),
        "shares": none.reweighed(tempered(factors_from_proba(none.proba, reference.shares))),
        "moments": moments,
        # The correction has used these factors already, so the probabilities get only their root.
        "joint": corrected(onto_moments(factors)).reweighed(factors**0.5),
    }
