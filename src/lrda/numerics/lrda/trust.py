"""The chance that a label is right, without target labels: a logistic model of signs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from lrda.numerics.arrays import TINY, Array, namespace, to_device_of
from lrda.numerics.lrda.skill import Skill
from lrda.numerics.lrda.vote import WEIGHTS, weighted_signs
from lrda.records import record

ROW_SIGNS = ("source log-odds", "neighbours", "vote", "vote log-odds")
PREMISES = NOTHING_TAUGHT, UNLIKE, OPPOSED = "nothing taught", "unlike", "opposed"
"""The ways in which what the source teaches may not apply at all."""
_LUCK = 1.28  # standard errors on each side of an 80% range
_FAINT_SKILL = 0.02
_SMALL_BATCH = 20


@dataclass(frozen=True)
class Evidence:
    """What is known of some target rows, on any device."""

    labels: Array
    """The vote's soft labels, which may be much too sure."""
    neighbour_proba: Array
    source_proba: Array
    familiarity: Array

    def signs(self) -> Array:
        """The `ROW_SIGNS` of each row's likeliest class."""
        xp, best = namespace(self.labels), _best(self.labels)
        source, vote = self.source_proba[best], self.labels[best]
        signs = log_odds(source), self.neighbour_proba[best], vote, log_odds(vote)
        return xp.stack([xp.astype(sign, xp.float64) for sign in signs], axis=1)


@record("lrda.trust")
class Trust:
    row_weights: Array
    bias: float
    """What the signs of the whole task add to each row's log-odds."""
    widths: tuple[float, float]
    """Times the root of p(1 - p), how far the range reaches below and above the estimate p."""
    source_accuracy: float
    """On held-out source rows."""
    blind: Array
    """For each class, the chance that it is right where the source's lesson does not apply."""
    doubts: tuple[float, ...]
    """For each of the `PREMISES`, the chance of that."""

    @property
    def reliance(self) -> float:
        return math.prod(1 - doubt for doubt in self.doubts)

    def calibrated(self, evidence: Evidence) -> Array:
        """Probabilities that rank the classes as the vote does, and whose largest is the chance."""
        xp, best = namespace(evidence.labels), _best(evidence.labels)
        n_classes, odds = evidence.labels.shape[1], xp.exp(self._log_odds(evidence))
        blind = to_device_of(self.blind, evidence.labels)[best[1]]
        chance = self.reliance * odds / (1 + odds) + (1 - self.reliance) * blind
        chance = xp.clip(chance, 1 / n_classes + 1e-3, None)[:, None]
        others = xp.astype(evidence.labels, xp.float64) + 0.1 * evidence.source_proba + 1e-9
        others[best] = 0
        others *= (1 - chance) / xp.sum(others, axis=1, keepdims=True)
        # Spread the others evenly, as far as it takes to keep each below the best.
        even, runner_up = (1 - chance) / (n_classes - 1), xp.max(others, axis=1, keepdims=True)
        kept = xp.clip(0.98 * (chance - even) / (runner_up - even + 1e-12), 0, 1)
        proba = even + (others - even) * kept
        proba[best] = chance[:, 0]
        return proba

    def accuracy_range(self, accuracy: float, n_rows: int) -> tuple[float, float]:
        """The 80% range: the estimate's own error, a premise in doubt, and the luck of few rows."""
        _, unlike, opposed = self.doubts
        either_way = max(unlike / 2, 4 * opposed * (1 - opposed))
        below, above = (
            math.sqrt(accuracy * (1 - accuracy) * (width**2 + either_way**2 + _LUCK**2 / n_rows))
            for width in self.widths
        )
        return max(0.0, accuracy - below), min(1.0, accuracy + above)

    def checked(self, left_out: np.ndarray, y: np.ndarray) -> Trust:
        """By Bayes' rule, after seeing what the model says of labelled rows that it left out."""
        odds = self._log_odds(Evidence(left_out, left_out, left_out, None))
        best, usual = left_out.argmax(axis=1), expit(odds).mean()
        spread = np.mean(self.widths) / _LUCK / np.sqrt(usual * (1 - usual) + TINY)
        steps, sides = np.linspace(-6, 6, 121), np.where(best == y, 1, -1)
        chances = expit(sides[:, None] * (odds[:, None] + spread * steps))
        # Heavy tails let many labels overrule any signs.
        posterior = np.log(chances + 1e-6).sum(axis=0) - 2.5 * np.log1p(steps**2 / 4)
        posterior = np.exp(posterior - posterior.max())
        step = np.average(steps, weights=posterior)
        left = min(1.0, np.average((steps - step) ** 2, weights=posterior) ** 0.5)
        return replace(
            self,
            bias=float(self.bias + spread * step),
            widths=(self.widths[0] * left, self.widths[1] * left),
            doubts=tuple(doubt * self._odds_of_blind(best, y, doubt) for doubt in self.doubts),
        )

    def lowered_toward(self, other: Trust, n_rows: int) -> Trust:
        """The worse of the two in each respect, as far as the other's `n_rows` can show it."""
        part = n_rows / (n_rows + _SMALL_BATCH)

        def raised(own: tuple[float, ...], others: tuple[float, ...]) -> list[float]:
            return [a + part * max(b - a, 0) for a, b in zip(own, others, strict=True)]

        below, above = raised(self.widths, other.widths)
        return replace(
            self,
            bias=self.bias + part * min(other.bias - self.bias, 0),
            widths=(below, above),
            doubts=tuple(raised(self.doubts, other.doubts)),
        )

    def _log_odds(self, evidence: Evidence) -> Array:
        return evidence.signs() @ to_device_of(self.row_weights, evidence.labels) + self.bias

    @staticmethod
    def _odds_of_blind(best: np.ndarray, y: np.ndarray, doubt: float) -> float:
        """What is left of a doubt once labels agree with the model more than blind ones would."""
        by_chance = np.mean(best[:, None] == y)
        excess = max(np.mean(best == y) - by_chance, 0)
        ratio = math.exp(-len(y) * excess**2 / (2 * by_chance * (1 - by_chance) + TINY))
        return ratio / (1 - 0.99 * doubt * (1 - ratio))


def fit_trust(
    kind: str,
    signs: Mapping[str, float],
    skill: Skill,
    blind: np.ndarray,
    unlike: float,
    opposed: float,
) -> Trust:
    """The trust in one task, from its `signs` and the weights for its kind of data."""
    weights = WEIGHTS.get(f"{kind} chance", {})
    below, above = (math.exp(weighted_signs(f"{kind} {end}", signs)) for end in ("below", "above"))
    return Trust(
        np.array([weights.get(sign, 0.0) for sign in ROW_SIGNS]),
        float(weighted_signs(f"{kind} chance", signs)),
        (below, above),
        skill.accuracy,
        np.asarray(blind, float) * (not opposed),
        (2 ** -(skill.explained / _FAINT_SKILL), unlike, opposed),
    )


def log_odds(proba: Array) -> Array:
    xp = namespace(proba)
    proba = xp.clip(proba, 0.01, 0.99)
    return xp.log(proba / (1 - proba))


def _best(labels: Array) -> tuple[Array, Array]:
    """The index of each row's largest entry."""
    return to_device_of(np.arange(len(labels)), labels), namespace(labels).argmax(labels, axis=1)
