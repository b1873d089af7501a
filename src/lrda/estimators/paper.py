"""The paper's own estimator."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from lrda.errors import InputError
from lrda.estimators.base import DomainClassifier
from lrda.estimators.domains import Domains, as_domain_ids
from lrda.estimators.parameters import (
    check_number,
    check_parameters,
    checked,
    choice,
    count,
    number,
    positional,
    with_parameters,
)
from lrda.estimators.shallow.base import check_recipe
from lrda.estimators.shallow.limits import check_dense_size
from lrda.estimators.transformer import SubspaceTransformer
from lrda.numerics.arrays import dense, one_hot
from lrda.numerics.paper import STARTS, UPDATES, PaperProblem, State, Weights, minimise
from lrda.numerics.paper_ridge import RidgeRows
from lrda.numerics.shallow.preprocessing import choose_recipe, preprocess
from lrda.numerics.shallow.steps import run
from lrda.progress import track

PAPER_GRID = [10.0**power for power in range(-6, 7)]

Candidates = float | Sequence[float] | Literal["auto"]


def _candidates(name: str, value: Any) -> list[float]:
    if isinstance(value, str) and value == "auto":
        return PAPER_GRID
    values = list(value) if np.ndim(value) == 1 and len(value) else [value]
    for item in values:
        check_number(name, item, above=name != "gamma")
    return [float(item) for item in values]


@with_parameters
class PaperLRDA(SubspaceTransformer, DomainClassifier):
    """The objective of Pan, Dan, Zhao and Tao (2024), minimised as it is written.

    With rows as samples, each domain's classifier U = W + θV minimises

        α |Xs Us - Ys|² + |Xt Ut - F|² + β (|Us|² + |Ut|² + |Ws|₂,₁ + |Wt|₂,₁) + γ |θ'δ|²

    subject to θ'θ = I and F'F = I, where δ is the difference of the domains' means and F holds
    the target's unknown labels. A row x gets the class with the largest x (φ Us + (1 - φ) Ut).
    This estimator is for studying the paper; `LRDA` is far more accurate.

    A round solves a square system on the shorter side of each domain. Memory is a float64
    copy of the data, plus those matrices.

    Parameters
    ----------
    alpha, beta, gamma : float, list of floats or "auto", default=1.0, 10.0 and 1.0
        The weights of the source's loss, the penalties and the MMD. Lists form a grid, searched
        by cross-validation on the source. "auto" is the paper's list, 1e-6, 1e-5, ..., 1e6.
    n_components : int or "auto", default="auto"
        r, the size of the subspace, at most the number of features. "auto" is one for each class.
    phi : float, default=0.5
        The share of the source's classifier in the prediction.
    preprocessing : str, default="auto"
        Applied before the objective, as for the shallow methods: "none", stages such as
        "sum+zscore+l2", or "auto", which chooses from the data and gives rows of unit length.
    update : {"descent", "printed"}, default="descent"
        "descent" keeps the constraints and never raises the objective. "printed" is the paper's
        Algorithm 1, whose target classifier learns nothing from the source.
    init : {"source", "random"}, default="source"
        Start from ridge regression on the source, or from the paper's uniform random matrices.
    max_iter : int, default=100
    tol : float, default=1e-4
        Stop when a round changes the objective by less than this share.
    cv : int, default=5
        The folds of the search.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the start.

    Attributes
    ----------
    alpha_, beta_, gamma_ : float
    n_components_, n_iter_ : int
    preprocessing_ : str
        Below, n_features counts the preprocessed columns; the stage "lift" adds one.
    components_ : ndarray of shape (n_components_, n_features)
        θ', with orthonormal rows.
    coef_, source_coef_, target_coef_ : ndarray of shape (n_classes, n_features)
        The fused classifier, Us' and Ut'.
    source_residual_, target_residual_ : ndarray of shape (n_classes, n_features)
        Ws' and Wt'.
    target_scores_ : ndarray of shape (n_target_rows, n_classes)
        F. A row with a given label is one-hot, and the constraint binds the others.
    history_ : dict of ndarrays of shape (n_iter_,)
        The "objective" and its terms after each round.
    cv_results_ : dict of ndarrays, or None without a search
        Each candidate's "alpha", "beta" and "gamma", and its held-out "accuracy" and "loss".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = PaperLRDA(beta=[1.0, 10.0]).fit(X[:900], y[:900], X_target=X[900:])
    >>> bool((model.transduction_ == y[900:]).mean() > 0.85)
    True
    """

    alpha: Candidates = positional(checked(1.0, _candidates))
    beta: Candidates = positional(checked(10.0, _candidates))
    gamma: Candidates = positional(checked(1.0, _candidates))
    n_components: int | Literal["auto"] = positional(count("auto"))
    phi: float = positional(number(0.5, 0, 1))
    preprocessing: str = checked("auto", check_recipe)
    update: Literal["descent", "printed"] = choice("descent", UPDATES)
    init: Literal["source", "random"] = choice("source", STARTS)
    max_iter: int = count(100)
    tol: float = number(1e-4)
    cv: int = count(5, 2)
    random_state: Any = 0

    _keeps_sparse = True  # until its dense size has been checked
    _uses_target_labels = True

    def transform(self, X: Any, *, sample_domain: Any = None) -> np.ndarray:
        """Rows in the shared subspace: target rows, unless `sample_domain` marks them as source.

        `sample_domain` is one integer or one a row: 0 or more for the source.
        """
        check_is_fitted(self)
        rows = _as_float64(self._check_rows(X, "X"))
        ids = -1 if sample_domain is None else sample_domain
        is_source = as_domain_ids(ids if np.ndim(ids) else [ids] * len(rows), len(rows)) >= 0
        projected = np.empty((len(rows), self.n_components_))
        for steps, chosen in (self.source_steps_, is_source), (self.steps_, ~is_source):
            projected[chosen] = run(steps, rows[chosen]) @ self.components_.T
        return projected

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _fit(self, domains: Domains) -> np.ndarray:
        check_parameters(self)
        grid = self._grid()
        size = domains.n_classes if self.n_components == "auto" else self.n_components
        problem = self._problem(domains)
        self.n_components_ = int(min(size, len(problem.delta)))
        self.cv_results_: dict[str, np.ndarray] | None = None
        weights = self._search(problem, grid) if len(grid) > 1 else grid[0]
        rounds = track(range(self.max_iter), "Minimising", self.max_iter)
        state, history = self._solve(problem, weights, rounds)

        self.alpha_, self.beta_, self.gamma_ = weights.alpha, weights.beta, weights.gamma
        self.components_ = state.theta.T
        self.coef_ = state.fused(self.phi).T
        self.source_coef_, self.source_residual_ = state.source.U.T, state.source.W.T
        self.target_coef_, self.target_residual_ = state.target.U.T, state.target.W.T
        order = slice(None) if domains.target_order is None else domains.target_order
        self.target_scores_ = state.F[order] if domains.targets else state.F[:0]
        self.history_ = {name: np.array([terms[name] for terms in history]) for name in history[0]}
        self.n_iter_ = len(history)
        # The scores shrink as β grows, so probabilities come from scores in units of their spread.
        scores = problem.target.X @ self.coef_.T
        self.score_spread_ = float(scores.std(axis=1).mean()) or 1.0
        return softmax(scores / self.score_spread_, axis=1)

    def _predict_proba(self, X: Any) -> np.ndarray:
        return softmax(run(self.steps_, _as_float64(X)) @ self.coef_.T / self.score_spread_, axis=1)

    def _problem(self, domains: Domains) -> PaperProblem:
        """Without a target, the labelled source stands in for it."""
        X_source = domains.X_source
        X_target = domains.X_target if domains.targets else X_source
        check_dense_size("PaperLRDA", X_source.shape[0] + X_target.shape[0], X_source.shape[1])
        X_source, X_target = _as_float64(X_source), _as_float64(X_target)
        self.preprocessing_ = self.preprocessing
        if self.preprocessing == "auto":
            self.preprocessing_ = choose_recipe(X_source, domains.y_source, X_target, adapt=True)
        self.source_steps_ = preprocess(self.preprocessing_, X_source, X_source).steps
        X_source, X_target, self.steps_ = preprocess(self.preprocessing_, X_source, X_target)
        source = RidgeRows(X_source), one_hot(domains.y_source, domains.n_classes, X_source.dtype)
        if not domains.targets:
            return PaperProblem(*source, *source)
        Y_target = one_hot(domains.y_target, domains.n_classes, X_target.dtype)
        return PaperProblem(*source, RidgeRows(X_target), Y_target)

    def _grid(self) -> list[Weights]:
        lists = [_candidates(name, getattr(self, name)) for name in ("alpha", "beta", "gamma")]
        return [Weights(*values) for values in product(*lists)]

    def _solve(
        self, problem: PaperProblem, weights: Weights, rounds: Iterable[int]
    ) -> tuple[State, list[dict[str, float]]]:
        rng = check_random_state(self.random_state)
        start = STARTS[self.init](problem, weights, self.n_components_, rng)
        return minimise(problem, weights, start, self.update, self.tol, rounds)

    def _search(self, problem: PaperProblem, grid: list[Weights]) -> Weights:
        """The paper's protocol: fit on the target and all source folds but one, score that one."""
        X, Y = problem.source.X, problem.Y_source
        if len(X) < self.cv:
            raise InputError(f"cv={self.cv} needs that many source rows; got {len(X)}.")
        # Dealing the rows out class by class keeps the shares of even the rarest classes.
        shuffle = check_random_state(self.random_state).permutation(len(X))
        folds = np.argsort(np.lexsort([shuffle, Y.argmax(axis=1)])) % self.cv
        accuracy, loss = np.zeros((2, len(grid)))
        fits = product(range(self.cv), enumerate(grid))
        for fold, (index, weights) in track(fits, "Searching the grid", self.cv * len(grid)):
            if index == 0:
                held, training = folds == fold, problem.with_source_rows(folds != fold)
            state, _ = self._solve(training, weights, range(self.max_iter))
            scores = X[held] @ state.fused(self.phi)
            accuracy[index] += np.sum(scores.argmax(axis=1) == Y[held].argmax(axis=1))
            loss[index] += np.square(scores - Y[held]).sum()
        self.cv_results_ = {
            name: np.array([vars(weights)[name] for weights in grid]) for name in vars(grid[0])
        } | {"accuracy": accuracy / len(X), "loss": loss / len(X)}
        # An easy source ties many candidates. The squared error then decides.
        return grid[np.lexsort([loss, -accuracy])[0]]


def _as_float64(X: Any) -> np.ndarray:
    return np.asarray(dense(X), dtype=np.float64)
