"""Labelling new rows with a fitted `LRDA`. Needs no scikit-learn, which is slow to import."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lrda.estimators.block_reader import BlockReader
from lrda.estimators.blocks import RowBlocks, as_blocks
from lrda.estimators.encoding import Encoding, encoded
from lrda.estimators.input_settings import InputSettings
from lrda.estimators.routing import Router
from lrda.estimators.target_fit import Labelled
from lrda.numerics.lrda.model import TargetModel


class Labeller(BlockReader):
    detect_unknown: bool
    unknown_label: Any
    classes_: np.ndarray
    target_models_: dict[int, TargetModel]
    source_ids_: list[int]

    def predict_blocks(
        self, X: Any, *, sample_domain: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Labels and confidences, a block of rows at a time, for input of any size."""
        for block in self._labelled(X, sample_domain):
            yield (
                self._named(block.proba.argmax(axis=1), block.unknown_scores),
                block.proba.max(axis=1),
            )

    def _named(self, codes: np.ndarray, unknown_scores: np.ndarray) -> np.ndarray:
        if not self.detect_unknown:
            return self.classes_[codes]
        names = [*self.classes_.tolist(), self.unknown_label]
        alike = isinstance(names[0], str) == isinstance(names[-1], str)
        return np.array(names, dtype=None if alike else object)[
            np.where(unknown_scores > 0.5, -1, codes)
        ]

    @property
    def _n_outputs(self) -> int:
        return len(self.classes_)

    @property
    def _router(self) -> Router:
        return Router(self.target_models_, self.source_ids_)

    def _labelled(self, X: Any, sample_domain: Any) -> Iterator[Labelled]:
        rows = self._blocks(X)
        return self._router.labelled(rows, sample_domain)


class SavedLRDA(Labeller):
    """The parameters and fitted attributes of an `LRDA`, for `lrda predict` alone."""

    encoding_: Encoding | None = None
    input_ = InputSettings()

    def __init__(self, **parameters: Any) -> None:
        self._parameter_names = list(parameters)
        self.set_params(**parameters)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._parameter_names}

    def set_params(self, **parameters: Any) -> None:
        vars(self).update(parameters)

    def _blocks(self, X: Any) -> RowBlocks:
        """The command has checked the width."""
        rows = as_blocks(encoded(X, self.encoding_, "X"), "X")
        return self._on_device(rows, self._budget(rows, 1))
