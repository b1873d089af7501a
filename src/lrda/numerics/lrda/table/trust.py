"""How far a table's labels can be trusted."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from lrda.numerics.lrda.table.readings import Consensus
from lrda.numerics.lrda.table.signs import Signs, Surroundings
from lrda.numerics.lrda.trust import Trust, fit_trust, log_odds

_REACH_OF_STAKE = 2.5
_UNLIKE_FROM, _UNLIKE_BY = 0.45, 0.07


def table_trust(
    consensus: Consensus, around: Surroundings, labels: np.ndarray, opposed: float = 0
) -> tuple[Trust, Signs]:
    """Of the final `labels` of all rows or the first; and the signs that it rests on."""
    reference, ballot, final = around.reference, consensus.ballot, around.measures(labels)
    best, weights = labels.argmax(axis=1), ballot.weights()
    agreeing = np.array(
        [np.mean(voter[: len(best)].argmax(axis=1) == best) for voter in ballot.voters]
    )
    shares = np.bincount(best, minlength=labels.shape[1]) / len(best)
    broken, distance = (
        reference.pattern.broken(consensus.features, shares),
        max(final["distance"], 0),
    )
    confidence = float(log_odds(np.array(final["confidence"])))
    signs = {
        "held-out accuracy": float(log_odds(np.array(reference.skill.accuracy))),
        "chance": reference.shares.max(),
        "confidence": confidence,
        "confidence, by broken pattern": confidence * broken,
        "fall in confidence": consensus.task_signs["fall in confidence"],
        "distance": distance,
        "uncorrected distance": consensus.task_signs["distance"],
        "fit": final["fit"],
        "reverse accuracy": final["balanced reverse accuracy"],
        "corrected": weights[2:].sum(),
        "uncorrected agrees": agreeing[0],
        "readings disagree": weights**0.5 @ (1 - agreeing),
        "constant": 1.0,
    }
    # Far rows or other units may be a real change, and so may another pattern, but hardly both.
    strangeness = max(
        broken**2 * (distance + signs["uncorrected distance"]) / 2,
        0.6 * broken * reference.pattern.rescaled(consensus.voters.correction),
        reference.pattern.frozen(consensus.features) ** 2,
        final["collapse"] ** 2 * (1 - final["fit"]),
    ) * (len(best) / (len(best) + 3))
    unlike = float(expit((strangeness - _UNLIKE_FROM) / _UNLIKE_BY))
    # A target that is not drawn from the source's classes need not have its shares either.
    blind = reference.shares + (1 - final["fit"]) / 2 * (1 / len(shares) - reference.shares)
    trust = fit_trust("table", signs, reference.skill, blind, unlike, opposed)
    # If one reading is the truth, the rows on which the vote left it are lost.
    at_stake = _REACH_OF_STAKE * float(weights @ (1 - agreeing) ** 2) ** 0.5
    return replace(trust, widths=(max(trust.widths[0], at_stake), trust.widths[1])), signs
