"""The weights of the vote and of the intervals. `python benchmarks regression fit` fits them."""

import json
from collections.abc import Mapping
from importlib.resources import files

import numpy as np

WEIGHTS: dict[str, dict[str, float]] = json.loads(
    files(__package__).joinpath("weights.json").read_bytes()
)


def weighted(weights: Mapping[str, float], signs: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.sum([weight * signs[name] for name, weight in weights.items()], axis=0)
