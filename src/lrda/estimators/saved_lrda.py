"""A saved `LRDA` that only labels rows, without scikit-learn, which takes a second to import."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from lrda.estimators.blocks import as_blocks
from lrda.estimators.budget import plan
from lrda.estimators.encoding import Encoding, encoded
from lrda.estimators.input_settings import InputSettings
from lrda.estimators.lrda_parameters import block_device
from lrda.estimators.routing import Router
from lrda.numerics.lrda.model import TargetModel
from lrda.threads import blas_threads


class SavedLRDA:
    """It has the fitted attributes of `LRDA`, and those of its methods that `lrda predict` uses."""

    classes_: np.ndarray
    target_models_: dict[int, TargetModel]
    source_ids_: list[int]
    encoding_: Encoding | None = None
    input_ = InputSettings()

    def __init__(self, **parameters: Any) -> None:
        self._parameters = parameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._parameters)

    def set_params(self, **parameters: Any) -> None:
        self._parameters |= parameters

    def predict_blocks(
        self, X: Any, *, sample_domain: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As in `LRDA`, for rows whose width has been checked."""
        given, rows = self._parameters, as_blocks(encoded(X, self.encoding_, "X"), "X")
        device = block_device(given["device"], is_here=not rows.is_remote)
        sizes = rows.shape, rows.values_a_row, len(self.classes_), 1
        budget = plan(given["memory"], *sizes, on_gpu=rows.on_gpu(device), n_cores=blas_threads())
        rows = replace(
            rows, block_rows=budget.block_rows, device=device, n_threads=budget.n_threads
        )
        for block in Router(self.target_models_, self.source_ids_).labelled(rows, sample_domain):
            codes = block.proba.argmax(axis=1)
            yield named_labels(self, codes, block.unknown_scores), block.proba.max(axis=1)


def named_labels(model: Any, codes: np.ndarray, unknown_scores: np.ndarray) -> np.ndarray:
    """The classes of an `LRDA`, with its `unknown_label` if it detects rows of no class."""
    parameters = model.get_params(deep=False)
    if not parameters["detect_unknown"]:
        return model.classes_[codes]
    names = [*model.classes_.tolist(), parameters["unknown_label"]]
    alike = isinstance(names[0], str) == isinstance(names[-1], str)
    return np.array(names, dtype=None if alike else object)[
        np.where(unknown_scores > 0.5, -1, codes)
    ]
