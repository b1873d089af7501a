"""`LRDARegressor`: the stages of a table, for an outcome that is a number."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, zip_longest
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from lrda.errors import InputError
from lrda.estimators.blocks import RowBlocks
from lrda.estimators.blockwise import BlockwiseEstimator, weighted_domains
from lrda.estimators.corrected import corrected_table
from lrda.estimators.domains import Domain, Domains
from lrda.estimators.drivers import input_drivers
from lrda.estimators.labels import as_labels, as_outcomes
from lrda.estimators.own_estimator import learner_for
from lrda.estimators.parameters import check_number
from lrda.estimators.routing import DomainRouter
from lrda.estimators.samples import Sample
from lrda.estimators.weights import as_weights
from lrda.numerics.lrda.regression.fit import Fit, fit_regression, update_regression
from lrda.numerics.lrda.regression.model import Estimates, TargetModel
from lrda.numerics.lrda.regression.suggestion import Candidates, candidates_of
from lrda.numerics.lrda.regression.verdict import findings, worst
from lrda.numerics.lrda.shift import column_shift
from lrda.numerics.lrda.table.measurements import Measurements
from lrda.threads import one_blas_thread

COVERAGE = 0.9
_MOST_SPARSE_COLUMNS = 2048


class LRDARegressor(RegressorMixin, BlockwiseEstimator):
    """Predict a number in a target domain from a measured source, with no setting to tune.

    Ridge regressions, trees and a kernel learn the source. A vote decides how much of the change
    in the columns is drift to undo, and given target values correct what is left.
    `docs/regression.md` has the stages and the attributes.

    Parameters
    ----------
    estimator : scikit-learn regressor, optional
        A clone of it becomes the source model. See `docs/deployed.md`.
    encoder : "auto", str or None, default "auto"
        The sentence encoder for columns of free text: a hub name or a folder. None leaves them out.
    max_rows : "auto" or int, default "auto"
        Rows of each domain on which the fit runs. See `docs/scale.md`.
    memory : str or int, default "2GiB"
        The budget for what the fit holds beside the data.
    random_state : int, default 0

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> drifted = 1.5 * X[1::2] + 10
    >>> model = LRDARegressor().fit(X[::2], y[::2], X_target=drifted)
    >>> round(model.score(drifted, y[1::2]), 1)
    0.4
    """

    __metadata_request__predict: ClassVar = {"sample_domain": True}
    __metadata_request__score: ClassVar = {"sample_domain": True}

    target_models_: dict[int, TargetModel]
    candidates_: list[Candidates]

    def __init__(
        self,
        *,
        estimator: Any = None,
        encoder: str | None = "auto",
        max_rows: int | Literal["auto"] = "auto",
        memory: str | int = "2GiB",
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.encoder = encoder
        self.max_rows = max_rows
        self.memory = memory
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any = None,
        y_target: Any = None,
        sample_domain: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Learn from the source and the target, and predict the target's rows.

        The arguments are those of `LRDA.fit`, except that only None and NaN mark a row of
        `y_target` without a value: -1 is a number.
        """
        check_number("max_rows", self.max_rows, 10, integer=True, auto=True)
        check_number("random_state", self._seed, integer=True)
        domains = self._gather(X, y, X_target, y_target, sample_domain)
        self._learn(weighted_domains(domains, sample_weight, sample_domain))
        return self

    def predict(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """Values of new target rows. Each is independent of the other rows.

        With several targets, `sample_domain` (-1, -2, ...: one for all, or one a row) says which
        the rows come from. Without it, each row goes to the target that it is nearest to.
        """
        return np.concatenate([block.values for block in self._estimates(X, sample_domain)])

    def predict_interval(
        self, X: Any, coverage: float = COVERAGE, *, sample_domain: Any = None
    ) -> np.ndarray:
        """The lower and upper bound of each row, meant to hold for the share `coverage` of rows."""
        blocks = self._estimates(X, sample_domain, coverage)
        return np.concatenate([block.intervals for block in blocks])

    def predict_blocks(
        self, X: Any, *, coverage: float = COVERAGE, sample_domain: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Values and intervals, a block of rows at a time, for input of any size."""
        for block in self._estimates(X, sample_domain, coverage):
            yield block.values, block.intervals

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, sample_domain: Any = None
    ) -> float:
        """R² of `predict` on the rows that have a value in `y`."""
        predicted = self.predict(X, sample_domain=sample_domain)
        n_rows = len(predicted)
        truth = as_outcomes(as_labels(y, "y", n_rows), "y")
        weights = np.ones(n_rows) if sample_weight is None else as_weights(sample_weight, n_rows)
        if not (known := ~np.isnan(truth) & (weights > 0)).any():
            raise InputError("There is nothing to score: y has no value on any row that counts.")
        return float(r2_score(truth[known], predicted[known], sample_weight=weights[known]))

    def correct(self, X: Any, *, sample_domain: Any = None) -> Any:
        """A copy of target rows in the source's units, as `LRDA.correct` gives it."""
        rows, groups = self._blocks(X), []
        for model, which in self._router.groups(rows, sample_domain):
            reference = model.voters.reference
            view = replace(reference.view, correction=model.correction)
            groups.append((Measurements(view, reference.is_measured), which))
        return corrected_table(X, rows, groups, self._encoding, sample_domain, model.columns)

    @cached_property
    def drivers_(self) -> np.ndarray:
        """How far each column moves the source model's prediction, in the outcome's units.

        Shape (n_features_in_,). Negative where higher values lower the prediction.
        """
        check_is_fitted(self)
        model = next(iter(self.target_models_.values()))
        probes, ask = model.voters.reference.probes, model.voters.reference.outcomes
        return input_drivers(probes, ask, self.encoding_, self.n_features_in_, model.columns)[0]

    def suggest(self, n_rows: int) -> np.ndarray:
        """The numbers of the target rows without a value most worth measuring, best first."""
        check_is_fitted(self)
        check_number("The number of rows to suggest", n_rows, 1, integer=True)
        if not len(self.transduction_):
            raise InputError("There are no rows to suggest: the model was fitted without a target.")
        turns = chain(*zip_longest(*(each.best(n_rows) for each in self.candidates_)))
        chosen = np.array([number for number in turns if number is not None], np.intp)
        if len(chosen) >= n_rows:
            return chosen[:n_rows]
        others = np.setdiff1d(np.flatnonzero(self.transduction_error_), chosen)
        others = others[np.argsort(-self.transduction_error_[others], kind="stable")]
        return np.concatenate([chosen, others])[:n_rows]

    def update(self, X: Any, *, sample_domain: int | None = None) -> Self:
        """Follow a drifting target with a new batch of its rows. The source is not needed.

        Afterwards `transduction_`, the estimated error and the verdict describe the batch.
        """
        rows = self._blocks(X)
        domain = Domain(rows, np.full(rows.shape[0], np.nan), self._router.target_id(sample_domain))
        batch = Sample.draw(domain, self._budget(rows, 1).table_target_rows, self._seed)
        with one_blas_thread():
            fit = update_regression(self.target_models_[domain.id], batch.rows)
        self._keep([fit], [batch], None)
        self.target_models_ = {**self.target_models_, domain.id: fit.model}
        return self

    def _learn(self, domains: Domains) -> None:
        budget, first = self._fit_budget(domains), domains.sources[0].X
        sample = partial(self._sample, budget=budget, seed=self._seed)
        sources = [sample(domain, budget.table_source_rows).rows for domain in domains.sources]
        stand_in = Domain(first, np.full(first.shape[0], np.nan), -1)
        targets = [sample(each, budget.table_target_rows) for each in domains.targets or [stand_in]]
        columns = _commonest_columns(sources[0].X)
        learner = learner_for(self.estimator, self.encoding_, None)
        with one_blas_thread():
            fits = [
                fit_regression(
                    sources, each.rows if domains.targets else None, columns, self._seed, learner
                )
                for each in targets
            ]
        self.target_models_ = {t.domain.id: fit.model for t, fit in zip(targets, fits, strict=True)}
        self.source_ids_ = [domain.id for domain in domains.sources]
        reference = fits[0].model.voters.reference
        self.source_error_ = reference.error * reference.units.scale
        self.source_spread_ = float(reference.y.any() * reference.units.scale)
        shifts = [
            column_shift(sources[fit.leading_source].X, target.rows.X)
            for fit, target in zip(fits, targets, strict=True)
        ]
        self.feature_shift_ = self._by_input_column(np.max(shifts, axis=0))
        explained = np.max([fit.model.explained(first.shape[1]) for fit in fits], axis=0)
        self.changed_features_ = self._columns_by_size(explained)
        self._keep(fits, targets[: len(domains.targets)], domains.target_order)

    def _keep(self, fits: list[Fit], targets: list[Sample], order: np.ndarray | None) -> None:
        """Set all that describes the targets' rows."""
        pairs = list(zip(fits, targets, strict=False))
        result = Estimates.joined([_of_target(fit, target) for fit, target in pairs], order)
        places = np.arange(len(result.values)) if order is None else np.argsort(order)
        starts = np.cumsum([0, *(len(target.order) for target in targets)])
        self.candidates_ = [
            candidates_of(fit, places[start + target.numbers], ~np.isnan(target.rows.y))
            for (fit, target), start in zip(pairs, starts, strict=False)
        ]
        found = list(chain(*map(findings, fits)))
        self.verdict_ = worst(found)
        self.verdict_reasons_ = list(dict.fromkeys(finding.reason for finding in found))
        self.correction_weights_ = fits[0].model.voters.named_weights
        self.estimated_error_ = result.usual_error or fits[0].usual_error
        self.transduction_, self.transduction_error_ = result.values, result.errors
        self.transduction_interval_ = result.intervals

    def _estimates(
        self, X: Any, sample_domain: Any, coverage: float = COVERAGE
    ) -> Iterator[Estimates]:
        """Block by block if all rows are of one domain, else at once."""
        check_number("coverage", coverage, 0, 0.9999, above=True)
        rows = self._blocks(X)
        groups = self._router.groups(rows, sample_domain)
        if len(groups) == 1:
            return _estimated(groups[0][0], rows, coverage)
        blocks = [b for model, which in groups for b in _estimated(model, rows[which], coverage)]
        order = np.argsort(np.concatenate([which for _, which in groups]))
        return iter([Estimates.joined(blocks, order)])

    def _values_a_row(self, rows: RowBlocks) -> int:
        """Rows become dense, in double precision."""
        return 2 * min(rows.shape[1], _MOST_SPARSE_COLUMNS if rows.is_sparse else rows.shape[1])

    @property
    def _n_outputs(self) -> int:
        return 1

    @property
    def _seed(self) -> int:
        return self.random_state or 0

    @property
    def _router(self) -> DomainRouter[TargetModel]:
        return DomainRouter(self.target_models_, self.source_ids_)


def _commonest_columns(X: Any) -> np.ndarray | None:
    """Of a sparse matrix too wide to be made dense."""
    if not sparse.issparse(X) or X.shape[1] <= _MOST_SPARSE_COLUMNS:
        return None
    counts = np.bincount(X.indices, minlength=X.shape[1])
    return np.sort(np.argsort(-counts, kind="stable")[:_MOST_SPARSE_COLUMNS])


def _estimated(model: TargetModel, rows: RowBlocks, coverage: float) -> Iterator[Estimates]:
    return rows.map_finite(partial(model.estimates, coverage=coverage), "Predicting")


def _of_target(fit: Fit, target: Sample) -> Estimates:
    """All its rows, in their order and with the given values."""
    if target.is_whole:
        blocks, order = [fit.model.concluded(fit.vote, COVERAGE)], np.argsort(target.numbers)
    else:
        blocks, order = list(_estimated(fit.model, target.domain.X, COVERAGE)), None
    return Estimates.joined(blocks, order).keeping(target.domain.y)
