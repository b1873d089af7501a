"""What every method shares: the arguments of `fit`, the results, `predict` and `save`."""

import os
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lrda.errors import InputError
from lrda.estimators import storage
from lrda.estimators.columns import as_numbers, column_names, in_column_order
from lrda.estimators.domains import Domains, gather_domains
from lrda.estimators.labels import UNLABELLED


class DomainClassifier(ClassifierMixin, BaseEstimator):
    """Base of all methods. A method implements `_fit` and `_predict_proba`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_target_rows,)
        The labels of the target rows, in their order.
    transduction_proba_ : ndarray of shape (n_target_rows, n_classes)
    transduction_confidence_ : ndarray of shape (n_target_rows,)
        The probability of each row's likeliest class.
    """

    _keeps_sparse: ClassVar[bool] = False
    """Whether `_fit` takes CSR matrices. Otherwise they arrive dense."""
    _uses_target_labels: ClassVar[bool] = False
    """Whether `_fit` handles target labels and a missing target. See `Domains.unsupervised`."""

    def _fit(self, domains: Domains) -> np.ndarray:
        """Learn, and return class probabilities for the rows of `domains.X_target`."""
        raise NotImplementedError

    def _predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities of checked new target rows, each independent of the others."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any = None,
        y_target: Any = None,
        sample_domain: Any = None,
    ) -> Self:
        """Learn from the labelled source and the target, and label the target.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_features), or a list of them
            The source, or one table for each source.
        y : vector of labels, or a list of them
        X_target : like `X`, optional
            The target or targets. Named columns are matched to the source's by name.
        y_target : like `y`, optional
            Known target labels, with None or NaN for the rest. They are kept and trained on.
        sample_domain : vector of integers, optional
            Instead of `X_target`: 0 or more on source rows of `X`, negative on target rows.
            `y` is never read on target rows.
        """
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        domains = gather_domains(X, y, X_target, y_target, sample_domain, self._check_rows)
        self.classes_ = domains.classes
        self._learn(domains)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities of new target rows. Columns follow `classes_`."""
        check_is_fitted(self)
        return self._predict_proba(self._check_rows(X, "X"))

    def predict(self, X: Any) -> np.ndarray:
        """Labels of new target rows. Each is independent of the other rows."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, without pickle. `lrda.load` reads it."""
        check_is_fitted(self)
        storage.save(self, path)

    def _learn(self, domains: Domains) -> None:
        proba = self._fit(domains if self._uses_target_labels else domains.unsupervised())
        if domains.targets:
            known = np.flatnonzero(domains.y_target != UNLABELLED)
            proba[known] = 0
            proba[known, domains.y_target[known]] = 1
        else:
            proba = proba[:0]
        order = domains.target_order
        self.transduction_proba_ = proba if order is None else proba[order]
        self.transduction_confidence_ = self.transduction_proba_.max(axis=1)
        self.transduction_ = self.classes_[self.transduction_proba_.argmax(axis=1)]

    def _as_rows(self, X: Any, name: str) -> Any:
        """One table in the form that `_fit` takes."""
        rows = as_numbers(X, name)
        return rows.toarray() if sparse.issparse(rows) and not self._keeps_sparse else rows

    def _check_rows(self, X: Any, name: str) -> Any:
        """Check one table. The first table of a fit sets the columns."""
        rows = self._as_rows(
            in_column_order(X, getattr(self, "feature_names_in_", None), name), name
        )
        if not hasattr(self, "n_features_in_"):
            self.n_features_in_ = rows.shape[1]
            if (names := column_names(X)) is not None:
                self.feature_names_in_ = names
        elif rows.shape[1] != self.n_features_in_:
            raise InputError(
                f"{name} has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input, like the source."
            )
        return rows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
