"""How much each voter counts: a softmax that is linear in signs which need no target label.

`benchmarks/fit_weights.py` fits the weights of every vote, and those of `trust`.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from lrda.numerics.arrays import softmax

WEIGHTS: dict[str, dict[str, float]] = json.loads(
    files(__package__).joinpath("weights.json").read_bytes()
)
_NEGLIGIBLE = 0.02
_TRUST_IN_LIKELIHOOD = 0.5
"""Under a shift, no voter's probabilities are quite calibrated."""


@dataclass(frozen=True)
class Ballot:
    """Each voter's probabilities for the target's rows, and each sign's value for each voter."""

    name: str
    voters: Sequence[np.ndarray]
    signs: Mapping[str, Any]

    def weights(self, given: np.ndarray | None = None) -> np.ndarray:
        """`given` holds target codes that no voter has seen, negative where unknown."""
        scores = weighted_signs(self.name, self.signs) + np.zeros(len(self.voters))
        if given is not None:
            known = np.flatnonzero(given >= 0)
            likelihoods = np.array([voter[known, given[known]] for voter in self.voters])
            scores += _TRUST_IN_LIKELIHOOD * np.log(likelihoods + _NEGLIGIBLE).sum(axis=1)
        return without_negligible(softmax(scores[None])[0])

    def result(self, weights: np.ndarray) -> np.ndarray:
        return weighted_sum(weights.tolist(), self.voters)


def weighted_sum(weights: Sequence[float], voters: Sequence[np.ndarray]) -> np.ndarray:
    return np.sum(list(map(np.multiply, weights, voters, strict=True)), axis=0)


def without_negligible(weights: np.ndarray) -> np.ndarray:
    """Weights that sum to one. One too small to matter becomes 0, which saves asking its voter."""
    weights = np.maximum(weights / weights.sum() - _NEGLIGIBLE, 0)
    return weights / weights.sum()


def stand_ins(weights: np.ndarray, is_unnoticed: Callable[[int, int], bool]) -> list[int]:
    """For each voter, the first heavier one that `is_unnoticed` in its place; or else itself.

    Only the voters that stand for themselves need be asked about a new row.
    """
    chosen: dict[int, int] = {}
    for own in np.argsort(-weights, kind="stable").tolist():
        asked = dict.fromkeys(chosen.values())
        chosen[own] = next((other for other in asked if is_unnoticed(own, other)), own)
    return [chosen[own] for own in range(len(weights))]


def weighted_signs(name: str, signs: Mapping[str, Any]) -> Any:
    """A sign that has no fitted weight yet counts for nothing."""
    weights = WEIGHTS.get(name, {})
    return sum(weights.get(sign, 0) * np.asarray(value) for sign, value in signs.items())
