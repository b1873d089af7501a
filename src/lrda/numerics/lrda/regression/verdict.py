"""Whether a target's predictions can be used, and why not."""

from dataclasses import dataclass, replace

import numpy as np

from lrda.numerics.lrda.regression.fit import Fit
from lrda.verdicts import CHECK, DO_NOT_USE, FINE, VERDICTS

_ENOUGH_LABELS = 20
_FEWEST_ROWS = 30
_NO_SKILL = 0.98
"""An error of this share of the outcome's standard deviation is no better than its mean."""
_HOPELESS = 1.5
_REMOTE = 1.0
_WIDELY = 0.5


@dataclass(frozen=True)
class Finding:
    verdict: str
    reason: str


def findings(fit: Fit) -> list[Finding]:
    """Enough given labels decide alone."""
    reference = fit.model.voters.reference
    if len(fit.given) >= _ENOUGH_LABELS:
        reason = "On the labelled target rows, the model does no better than their mean."
        has_skill = np.sqrt(np.mean(fit.left_out**2)) < _NO_SKILL * fit.given.std()
        return [] if has_skill else [Finding(DO_NOT_USE, reason)]
    if not reference.y.any():
        return [Finding(DO_NOT_USE, "The source's outcome is constant, so it teaches nothing.")]
    if reference.error >= _NO_SKILL:
        reason = "The source teaches nothing: on its own held-out rows, its mean does as well."
        return [Finding(DO_NOT_USE, reason)]
    found = [Finding(CHECK, reason) for reason in _doubts(fit)]
    if _likely_error(fit) > _HOPELESS:
        reason = "The likely error is larger than the outcome's whole spread in the source."
        found.insert(0, Finding(DO_NOT_USE, reason))
    return found


def worst(found: list[Finding]) -> str:
    return max((finding.verdict for finding in found), key=VERDICTS.index, default=FINE)


def _likely_error(fit: Fit) -> float:
    """The root mean square, in standard units, if the leading reading is the truth.

    After a large drift, the expected error is mostly a small chance that the change is real and
    every row far off. That calls for a few labels, and is no reason to discard the predictions.
    """
    vote, leading = fit.vote, fit.model.voters.weights.argmax()
    settled = replace(vote, doubts=vote.doubts | {"readings disagree": np.zeros_like(vote.values)})
    variances = fit.model.spread.errors(settled) ** 2 + vote.by_reading[leading] ** 2
    return float(np.sqrt(variances.mean()))


def _doubts(fit: Fit) -> list[str]:
    reference, vote = fit.model.voters.reference, fit.vote
    votes, scale = reference.model.mixed(fit.readings.members), reference.units.scale
    moved = np.mean(vote.values) - votes[0].mean()
    disagreement = np.sqrt(vote.doubts["readings disagree"].mean())
    checks = {
        f"The source has only {len(reference.y)} rows.": len(reference.y) < _FEWEST_ROWS,
        "The target's rows are unlike the source's, even after the correction.": (
            np.median(vote.remoteness) > _REMOTE
        ),
        f"The corrections disagree widely, by about {disagreement * scale:.3g} a row.": (
            disagreement > _WIDELY * reference.error
        ),
        f"The columns seem to have drifted. Undoing that moves the predictions by "
        f"{moved * scale:+.3g} on average, which is wrong if the change is real.": (
            abs(moved) > _WIDELY * reference.error
        ),
        "The source's models disagree on the target, as they do when they must extrapolate.": (
            vote.doubts["members disagree"].mean() > reference.error**2 + 1e-3
        ),
    }
    return [reason for reason, holds in checks.items() if holds]
