"""`refine`: better labels for a target from a deployed model's probabilities, without a source."""

import warnings
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin

from lrda.errors import InputError
from lrda.estimators.accuracy import share_right
from lrda.estimators.blockwise import BlockwiseEstimator
from lrda.estimators.deployed_scores import read_scores
from lrda.estimators.domains import Domain, Domains, is_list_of_tables
from lrda.estimators.parameters import check_choice, check_number
from lrda.estimators.samples import Sample
from lrda.numerics.lrda.kind import are_directions
from lrda.numerics.lrda.refinement.fit import fit_refinement, settings_for
from lrda.numerics.lrda.refinement.spaces import direction_space, table_space
from lrda.numerics.lrda.views import DIRECTION_VIEWS, VIEWS
from lrda.numerics.sampling import row_keys, shuffled
from lrda.threads import one_blas_thread

_FEWEST_ROWS = 10


def refine(X_target: Any, proba: Any, *, classes: Any = None, **parameters: Any) -> Refiner:
    """Improve a deployed model's probabilities from the target's features alone.

    Parameters
    ----------
    X_target : array, data frame or sparse matrix of shape (n_rows, n_features)
        A table, which may hold gaps, categories and text; or features of images.
    proba : array or data frame of shape (n_rows, n_classes) or (n_rows,)
        Probabilities, percentages or logits. One column is that of the second of two classes.
    classes : list, optional
        Of the columns. By default a frame's column names, or else 0, 1, ...
    **parameters
        Those of `Refiner`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> logits = 2 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(len(y), 3))
    >>> model = refine(X, logits)
    >>> bool(np.mean(model.transduction_ == y) > np.mean(logits.argmax(axis=1) == y))
    True
    """
    return Refiner(**parameters).fit(X_target, proba, classes=classes)


class Refiner(ClassifierMixin, BlockwiseEstimator):
    """What `refine` returns. Its parameters mean what they do in `LRDA`.

    It has seen no label, so it estimates no accuracy, and its probabilities are not calibrated.

    Attributes
    ----------
    classes_ : ndarray
        In the order that was given.
    transduction_, transduction_proba_, transduction_confidence_ : ndarray
        The refined labels and probabilities of the target's rows, and each row's largest.
    changed_ : ndarray of bool
        The rows whose label is no longer the deployed model's.
    target_shares_ : ndarray
    view_ : str
    kernel_weight_ : float
        The subspace's part in the vote. It is 0 for a table whose classes overlap.
    """

    def __init__(
        self,
        *,
        view: str = "auto",
        encoder: str | None = "auto",
        max_rows: int | Literal["auto"] = "auto",
        memory: str | int = "2GiB",
        random_state: int | None = 0,
    ) -> None:
        self.view = view
        self.encoder = encoder
        self.max_rows = max_rows
        self.memory = memory
        self.random_state = random_state

    def fit(self, X: Any, proba: Any, *, classes: Any = None) -> Self:
        """See `refine`."""
        check_choice("view", self.view, ("auto", *VIEWS))
        check_number("max_rows", self.max_rows, _FEWEST_ROWS, integer=True, auto=True)
        check_number("random_state", self.random_state or 0, integer=True)
        if is_list_of_tables(X):
            raise InputError("refine takes one target. Call it once for each.")
        self._forget()
        rows = self._check_rows(self._fit_encoding(X, None, None)[0], "X_target")
        given, self.classes_ = read_scores(proba, classes, X, rows.shape[0])
        if len(given) < _FEWEST_ROWS:
            raise InputError(f"refine needs {_FEWEST_ROWS} rows or more; got {len(given)}.")
        refined = self._refined(Domain(rows, given.argmax(axis=1), 0), given)
        if not self.refinement_.reliance:
            warnings.warn(
                "The probabilities are left as they are: like rows do not have like labels. "
                "Check that proba has the rows of X_target, in their order.",
                stacklevel=3,
            )
        codes = refined.argmax(axis=1)
        self.view_ = self.refinement_.embedding.view.name
        self.kernel_weight_ = self.refinement_.kernel_weight * self.refinement_.reliance
        self.changed_ = codes != given.argmax(axis=1)
        self.target_shares_ = np.bincount(codes, minlength=len(self.classes_)) / len(codes)
        self.transduction_proba_, self.transduction_confidence_ = refined, refined.max(axis=1)
        self.transduction_ = self.classes_[codes]
        return self

    def predict_proba(self, X: Any, proba: Any = None) -> np.ndarray:
        """Of new target rows. Without the deployed model's `proba`, the features alone decide."""
        return np.concatenate(list(self._proba_blocks(X, proba)))

    def predict(self, X: Any, proba: Any = None) -> np.ndarray:
        """Labels of new target rows. Each is independent of the other rows."""
        return np.concatenate([labels for labels, _ in self.predict_blocks(X, proba)])

    def predict_blocks(self, X: Any, proba: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Labels and confidences, a block of rows at a time, for input of any size."""
        for block in self._proba_blocks(X, proba):
            yield self.classes_[block.argmax(axis=1)], block.max(axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` on the rows that have a label in `y`."""
        return share_right(self.predict(X), y, sample_weight, self.classes_)

    def _refined(self, domain: Domain, given: np.ndarray) -> np.ndarray:
        """Fit on a sample, and give the probabilities of all rows."""
        budget, n_classes = self._fit_budget(Domains([domain], [], self.classes_)), given.shape[1]
        settings = settings_for(None if self.view == "auto" else self.view, self.random_state or 0)
        rows = self._on_device(domain.X, budget)
        order = shuffled(rows.keys(), row_keys(given), settings.random_state)
        sample = Sample(domain, order, budget.sample_rows)
        with one_blas_thread():
            if self.view in DIRECTION_VIEWS or (
                self.view == "auto" and are_directions(sample.rows, sample.rows.X, n_classes)
            ):
                space = direction_space(sample.rows, n_classes, settings)
            else:
                sample = sample.resized(budget.table_target_rows)
                space = table_space(sample.rows, given[sample.numbers], settings)
            self.refinement_, of_sample = fit_refinement(space, given[sample.numbers], settings)
        refined = np.empty_like(given)
        if not sample.is_whole:
            refined = np.concatenate(list(rows.map(self.refinement_.proba, "Refining", given)))
        refined[sample.numbers] = of_sample
        return refined

    def _proba_blocks(self, X: Any, proba: Any) -> Iterator[np.ndarray]:
        rows = self._blocks(X)
        if proba is None:
            return rows.map_finite(self.refinement_.proba, "Labelling")
        rows.keys()  # refuses infinity
        given = read_scores(proba, self.classes_, X, rows.shape[0])[0]
        return rows.map(self.refinement_.proba, "Refining", given)

    @property
    def _n_outputs(self) -> int:
        return len(self.classes_)
