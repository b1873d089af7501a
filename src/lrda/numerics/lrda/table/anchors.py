"""How many of a large table's anchors a new row must be compared with."""

from dataclasses import replace

import numpy as np

from lrda.numerics.lrda.shared.anchors import MAX_ANCHORS, Anchors

_TRIED_ROWS = 1000
_HARMLESS = 0.004
"""The share of the labels that may be lost, at the neighbours' weight in the vote."""


def thinned(anchors: Anchors) -> Anchors:
    """With the fewest searched that find the last anchors' labels as all others do.

    Only a target that fills the anchors is large enough for the search to matter.
    """
    if len(anchors.rows) < MAX_ANCHORS:
        return anchors
    rows, labels = anchors.rows[-_TRIED_ROWS:], anchors.labels[-_TRIED_ROWS:].argmax(axis=1)

    def found_by(n_searched: int) -> float:
        around = replace(anchors, n_searched=n_searched).around(rows)[0]
        return float(np.mean(around.argmax(axis=1) == labels))

    best = found_by(MAX_ANCHORS - _TRIED_ROWS)
    for n_searched in MAX_ANCHORS // 8, MAX_ANCHORS // 4, MAX_ANCHORS // 2:
        if anchors.neighbour_weight * (best - found_by(n_searched)) <= _HARMLESS:
            return replace(anchors, n_searched=n_searched)
    return anchors
