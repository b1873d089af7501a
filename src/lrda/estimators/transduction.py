"""Collecting the labels of the target rows as their blocks arrive."""

import numpy as np

from lrda.estimators.target_fit import Labelled


class Transduction:
    """One entry a target row, in the caller's order. Probabilities only if they are affordable."""

    def __init__(
        self, given: np.ndarray, n_classes: int, order: np.ndarray | None, proba_rows: int
    ) -> None:
        n_rows = len(given)
        self._given, self._done = given, 0
        self._places = np.arange(n_rows) if order is None else np.argsort(order)
        self.codes = np.empty(n_rows, np.int32)
        self.confidence = np.empty(n_rows)
        self.unknown_scores = np.empty(n_rows, np.float32)
        self.is_given = np.empty(n_rows, bool)
        dtype = np.float64 if 2 * n_rows <= proba_rows else np.float32
        self.proba = np.empty((n_rows, n_classes), dtype) if n_rows <= proba_rows else None

    def places_ahead(self, numbers: np.ndarray) -> np.ndarray:
        """Where these rows of the target that comes next will stand."""
        return self._places[self._done + numbers]

    def add(self, block: Labelled) -> None:
        rows = slice(self._done, self._done + len(block.proba))
        given, places, proba = self._given[rows], self._places[rows], block.proba
        known = np.flatnonzero(given >= 0)
        proba[known] = 0
        proba[known, given[known]] = 1
        self.codes[places] = proba.argmax(axis=1)
        self.confidence[places] = proba.max(axis=1)
        self.unknown_scores[places] = block.unknown_scores * (given < 0)
        self.is_given[places] = given >= 0
        if self.proba is not None:
            self.proba[places] = proba
        self._done = rows.stop
