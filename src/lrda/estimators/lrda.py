"""`LRDA`: a shared subspace plus a row-sparse residual for each domain."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lrda.estimators.base import DomainClassifier
from lrda.estimators.domains import Domain, Domains
from lrda.numerics.adaptation import adapt
from lrda.numerics.embedding import Rows
from lrda.numerics.problem import Settings
from lrda.numerics.sampling import row_keys, shuffled


class LRDA(DomainClassifier):
    """Labels a target domain from a labelled source, with no setting to tune."""

    _keeps_sparse: ClassVar[bool] = True
    _uses_target_labels: ClassVar[bool] = True

    def __init__(self, *, detect_unknown=False, unknown_label="unknown", random_state=0):
        self.detect_unknown = detect_unknown
        self.unknown_label = unknown_label
        self.random_state = random_state

    def _fit(self, domains: Domains) -> np.ndarray:
        settings = Settings(None, 256, 400, 20, 5, 1.0, 0.3, 0.6, True, None)
        sources = [self._shuffled(domain)[0] for domain in domains.sources]
        results, self.adapters_ = [], []
        for domain in domains.targets or domains.unsupervised().targets[:1]:
            target, order = self._shuffled(domain)
            fit = adapt(sources, target, domains.n_classes, settings)
            self.adapters_.append(fit.adapter)
            results.append(fit.evidence.labels[np.argsort(order)])
        self.view_ = fit.adapter.embedding.view.name
        self.history_ = fit.history
        self.residual_weights_ = fit.residual_norms
        self.shift_before_, self.shift_after_ = fit.adapter.context.shift, fit.shift_after
        self.source_shares_ = np.bincount(domains.y_source, minlength=domains.n_classes) / len(domains.y_source)
        proba = np.concatenate(results).astype(np.float64)
        self.target_shares_ = proba.mean(axis=0)
        return proba / proba.sum(axis=1, keepdims=True)

    def _shuffled(self, domain: Domain) -> tuple[Rows, np.ndarray]:
        order = shuffled(row_keys(domain.X), self.random_state)
        return Rows(domain.X[order], domain.y[order]), order

    def _predict_proba(self, X: Any) -> np.ndarray:
        return self.adapters_[0].evidence(X).labels

    def transform(self, X, *, sample_domain=None):
        check_is_fitted(self)
        return self.adapters_[0].stages(self._check_rows(X, "X")).embedded
