"""Confidence without target labels."""

from dataclasses import dataclass

import numpy as np

from lrda.numerics.arrays import TINY, Array, beside, namespace, unit_rows


@dataclass(frozen=True)
class Evidence:
    """What a confidence is made from. The first three have one column a class."""

    labels: Array
    heard: Array
    """The mean labels of a row's neighbours."""
    source_proba: Array
    unknown_scores: Array


@dataclass(frozen=True)
class Context:
    """What the fit as a whole says about how hard the task is."""

    source_accuracy: float
    agreement: float
    """The share of target rows on which the source alone gives the final label."""
    kernel_weight: float
    shift: float
    purity: float


@dataclass(frozen=True)
class Novelty:
    directions: Array

    def scores(self, rows, heard):
        return heard


def calibrated(evidence, context):
    return evidence.labels
