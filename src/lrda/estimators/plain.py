"""The model called "source only": a strong one that knows nothing of the target."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from threadpoolctl import threadpool_limits

from lrda.estimators.columns import on_host
from lrda.estimators.encoding import Encoding, encoded
from lrda.estimators.encoding_fit import encoding_for
from lrda.numerics.arrays import dense, to_host
from lrda.numerics.lrda.kind import are_directions
from lrda.numerics.lrda.settings import DomainRows

_MOST_JUDGED_ROWS = 3000


def plain_model(X_source: Any, y_source: Any, encoder: str | None = "auto") -> Pipeline:
    """A fitted scikit-learn classifier that suits the kind of data.

    Tables get a random forest, with the source's median in their gaps. Pixels, embeddings and
    counts are scaled to unit length, and get a logistic regression or the nearest neighbour,
    whichever is right more often on held-out source rows. Free text goes through `encoder`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> plain_model(*load_wine(return_X_y=True))[-1]
    RandomForestClassifier(n_estimators=150, n_jobs=-1, random_state=0)
    """
    return _fitted(X_source, np.asarray(to_host(y_source)), encoder, _classifier)


def plain_regressor(X_source: Any, y_source: Any, encoder: str | None = "auto") -> Pipeline:
    """A random forest or a ridge regression, whichever errs less on held-out source rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> type(plain_regressor(*load_diabetes(return_X_y=True))[-1]).__name__
    'RidgeCV'
    """
    return _fitted(X_source, np.asarray(to_host(y_source), float), encoder, _regressor)


def _fitted(
    X_source: Any, y: np.ndarray, encoder: str | None, learn: Callable[[Any, np.ndarray], Pipeline]
) -> Pipeline:
    encoding = encoding_for(X_source, encoder=encoder)
    X = _matrix(X_source, encoding)
    # The solver alternates between NumPy's and SciPy's BLAS, whose threads then fight.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        warnings.filterwarnings(
            "ignore", "The number of unique classes|Some inputs do not have OOB"
        )
        steps = learn(X, y).steps
    options = {"encoding": encoding, "keeps_sparse": sparse.issparse(X)}
    return Pipeline([("encode", FunctionTransformer(_matrix, kw_args=options)), *steps])


def _classifier(X: Any, y: np.ndarray) -> Pipeline:
    if _are_directions(X, y):
        steps = [Normalizer(), _better_classifier(Normalizer().fit_transform(X), y)]
    else:
        steps = [RandomForestClassifier(150, n_jobs=-1, random_state=0)]
    return make_pipeline(*_filling(X), *steps).fit(X, y)


def _regressor(X: Any, y: np.ndarray) -> Pipeline:
    forest = RandomForestRegressor(
        60, min_samples_leaf=3, max_features=0.33, oob_score=True, n_jobs=-1, random_state=0
    )
    ridge = RidgeCV(np.logspace(-3, 4, 15))
    scaler = StandardScaler(with_mean=not sparse.issparse(X))
    trees = make_pipeline(*_filling(X), forest).fit(X, y)
    line = make_pipeline(*_filling(X), scaler, ridge).fit(X, y)
    return trees if np.mean((forest.oob_prediction_ - y) ** 2) < -ridge.best_score_ else line


def _filling(X: Any) -> list[SimpleImputer]:
    return (
        [] if sparse.issparse(X) else [SimpleImputer(strategy="median", keep_empty_features=True)]
    )


def _matrix(X: Any, encoding: Encoding | None, keeps_sparse: bool = True) -> Any:
    matrix = encoded(X, encoding, "X")
    if sparse.issparse(matrix):
        if not keeps_sparse:
            return dense(matrix)
        rows = sparse.csr_array(matrix)
        # Forests take no other indices.
        indices = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        return sparse.csr_array((rows.data, *indices), rows.shape)
    return np.asarray(on_host(matrix[:]))


def _are_directions(X: Any, y: np.ndarray) -> bool:
    """As `LRDA` decides it, with the source standing in for the target."""
    classes, codes = np.unique(y, return_inverse=True)
    source = DomainRows(X, codes)[np.random.default_rng(0).permutation(len(y))]
    return are_directions(source, source.X, len(classes))


def _better_classifier(X: Any, y: np.ndarray) -> Any:
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_JUDGED_ROWS]
    held, kept = np.split(rows, [len(rows) // 3])
    candidates = [LogisticRegression(alpha=0.01, max_iter=300), KNeighborsClassifier(1)]
    if not len(held) or len(np.unique(y[kept])) < 2:
        return candidates[0]
    return max(candidates, key=lambda model: model.fit(X[kept], y[kept]).score(X[held], y[held]))
