"""What every shallow method promises, and the cases that broke other libraries."""

import pkgutil
import subprocess
import sys
import tracemalloc
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import check_estimator
from toy import shifted_blobs

from lrda import InputError, list_methods, load, make_method

METHODS = list_methods("shallow")
each_method = pytest.mark.parametrize("name", METHODS)
strict = pytest.mark.filterwarnings("error::RuntimeWarning")


def fit(name, Xs, y, Xt, **parameters):
    return make_method(name, **parameters).fit(Xs, y, X_target=Xt)


def assert_probabilities(proba, shape):
    assert proba.shape == shape
    assert proba.dtype == np.float64
    assert proba.min() >= 0
    assert_allclose(proba.sum(axis=1), 1, atol=1e-6)


@each_method
@pytest.mark.parametrize("width", [2, 20])
def test_labels_a_shifted_target_and_new_rows(name, width):
    Xs, y, Xt, truth = shifted_blobs(150, width, shift=4, spread=0.3 if width == 2 else 1, seed=2)
    model = fit(name, Xs, y, Xt[:120])
    assert_probabilities(model.transduction_proba_, (120, 3))
    if name not in ("svm", "1nn"):
        assert np.mean(model.transduction_ == truth[:120]) >= 0.95
        assert model.score(Xt[120:], truth[120:]) >= 0.9
    assert_allclose(model.predict_proba(Xt[:120]), model.transduction_proba_, atol=1e-7)
    alone = np.vstack([model.predict_proba(row[None]) for row in Xt[120:125]])
    assert_allclose(alone, model.predict_proba(Xt[120:])[:5], atol=1e-7)


@each_method
def test_table_with_columns_in_different_units_and_drifting_gain(name):
    X, y = load_wine(return_X_y=True)
    drift = 1 if name in ("svm", "1nn") else np.linspace(0.5, 3, X.shape[1])
    assert np.mean(fit(name, X[::2], y[::2], X[1::2] * drift).transduction_ == y[1::2]) >= 0.85


@each_method
@pytest.mark.parametrize("preprocessing", ["auto", "none"])
def test_input_is_neither_changed_nor_kept(name, preprocessing):
    Xs, y, Xt, _ = shifted_blobs(45)
    frozen = [array.copy() for array in (Xs, y, Xt)]
    for array in frozen:
        array.flags.writeable = False
    expected = fit(name, *frozen, preprocessing=preprocessing).transduction_proba_
    model = fit(name, Xs, y, Xt, preprocessing=preprocessing)
    Xs[:], y[:], Xt[:] = 0, 0, 0
    assert_allclose(model.predict_proba(frozen[2]), expected, atol=1e-7)


@each_method
def test_any_labels_and_containers_give_the_same_result(name):
    Xs, y, Xt, _ = shifted_blobs(40, n_classes=2)
    expected = fit(name, Xs, y, Xt).transduction_
    signs, pets = np.array([-1, 1]), np.array(["cat", "dog"])
    as_sparse = fit(name, sparse.csr_array(Xs), signs[y], sparse.csr_matrix(Xt))
    assert_array_equal(as_sparse.predict(sparse.csr_array(Xt)), signs[expected])
    frames = [pd.DataFrame(Xs[:10]), pd.DataFrame(Xs[10:])]
    as_frames = fit(name, frames, [pets[y[:10]], pets[y[10:]]], pd.DataFrame(Xt))
    assert_array_equal(as_frames.transduction_, pets[expected])


@each_method
@pytest.mark.parametrize("factor", [1e-12, 1e12])
@strict
def test_row_order_scale_and_precision_do_not_matter(name, factor):
    Xs, y, Xt, _ = shifted_blobs(60, shift=1, spread=2)
    expected = fit(name, Xs, y, Xt).transduction_
    Xs, Xt = ((factor * X[::-1]).astype(np.float32) for X in (Xs, Xt))
    assert np.mean(fit(name, Xs, y[::-1], Xt).transduction_[::-1] == expected) >= 0.96


def awkward_problems():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(5, 20))
    repeated = np.repeat(rng.normal(size=(2, 5, 50)), 2, axis=1)
    with_zeros = np.pad(rng.normal(size=(2, 18, 4)), [(0, 0), (0, 2), (0, 2)])
    return {
        "rank 5": rng.normal(size=(2, 60, 5)) @ mixing,
        "repeated rows": repeated,
        "wide": rng.normal(size=(2, 20, 100)),
        "zero rows and constant columns": with_zeros,
        "one column": rng.normal(size=(2, 20, 1)),
        "one target row": (rng.normal(size=(20, 6)), rng.normal(size=(1, 6))),
        "one row a class": (rng.normal(size=(2, 6)), rng.normal(size=(9, 6))),
        "all rows equal": np.ones((2, 8, 3)),
        "all zero and wide": np.zeros((2, 4, 30)),
    }


@each_method
@pytest.mark.parametrize("preprocessing", ["auto", "none"])
@pytest.mark.parametrize("problem", awkward_problems())
@strict
def test_degenerate_data_gives_real_probabilities(name, problem, preprocessing):
    Xs, Xt = awkward_problems()[problem]
    size = {"n_components": 15} if "n_components" in make_method(name).get_params() else {}
    model = fit(name, Xs, np.arange(len(Xs)) % 2, Xt, preprocessing=preprocessing, **size)
    assert_probabilities(model.transduction_proba_, (len(Xt), 2))


@each_method
def test_given_target_labels_are_kept_even_of_a_new_class(name):
    Xs, y, Xt, _ = shifted_blobs(45)
    given = np.array([7, 7, 0, *[np.nan] * 42])
    model = make_method(name).fit(Xs, y, X_target=Xt, y_target=given)
    assert model.transduction_[:3].tolist() == [7, 7, 0]
    assert_probabilities(model.transduction_proba_, (45, 4))


def test_saved_models_predict_alike_in_a_new_process(tmp_path):
    Xs, y, Xt, _ = shifted_blobs(45)
    models = [fit(name, Xs, y, Xt) for name in METHODS] + [fit("jda", Xs, y, Xt, kernel="rbf")]
    for number, model in enumerate(models):
        model.save(tmp_path / f"{number}.lrda")
        assert load(tmp_path / f"{number}.lrda").get_params() == clone(model).get_params()
    np.save(tmp_path / "new.npy", Xs)
    program = (
        "import sys, numpy as np, lrda; X = np.load('new.npy');"
        f"models = [lrda.load(f'{{i}}.lrda') for i in range({len(models)})];"
        "np.save('proba.npy', [model.predict_proba(X) for model in models]);"
        "assert 'ot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    expected = [model.predict_proba(Xs) for model in models]
    assert_allclose(np.load(tmp_path / "proba.npy"), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["svm", "jda"])
def test_scikit_learn_checks(name):
    check_estimator(make_method(name))


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("otgl", "jdot")])
def test_memory_holds_no_source_by_target_matrix(name):
    Xs, y, Xt, _ = shifted_blobs(5000, 8, spread=0.5)
    small = {"meda": {"n_landmarks": 50, "max_iter": 1}, "dga-da": {"max_iter": 2}}.get(name, {})
    tracemalloc.start()
    fit(name, Xs, y, Xt, **small)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2


@pytest.mark.parametrize("name", ["otgl", "jdot"])
def test_transport_refuses_a_plan_past_its_limit(name):
    X = np.zeros((8000, 2))
    with pytest.raises(InputError, match=r"at most 50,000,000 pairs; got 8,000 x 8,000 rows"):
        fit(name, X, np.arange(8000) % 2, X)


@pytest.mark.parametrize(
    ("name", "parameters", "n_source", "n_columns"),
    [
        ("1nn", {}, 230_000, 12),
        ("gfk", {}, 230_000, 6),
        ("meda", {}, 230_000, 6),
        ("tca", {"kernel": "rbf"}, 230_000, 2),
        ("1nn", {"preprocessing": "lift+lift"}, 230_000, 11),
        ("dga-da", {}, 10, 12),
        ("meda", {}, 10, 12),
    ],
)
def test_a_search_without_a_tree_is_refused_past_its_limit(name, parameters, n_source, n_columns):
    X = np.zeros((230_000, n_columns), np.float32)
    with pytest.raises(InputError, match="50,000,000,000 pairs; got 230,000 x 230,000 rows"):
        fit(name, X[:n_source], np.arange(n_source) % 2, X, **parameters)


@pytest.mark.parametrize(("name", "n_columns"), [("1nn", 11), ("gfk", 5), ("meda", 5), ("svm", 99)])
def test_a_search_by_tree_or_none_has_no_limit_on_pairs(name, n_columns):
    assert make_method(name)._check_pairs(10**6, 10**6, n_columns) is None


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("otgl", "lrda.numerics.shallow.transport._sinkhorn"),
        ("spl", "lrda.estimators.shallow.spl.confident_rows"),
    ],
)
def test_n_iter_counts_the_steps_taken(name, step):
    with mock.patch(step, wraps=pkgutil.resolve_name(step)) as spy:
        model = fit(name, *shifted_blobs(60, 6)[:3], max_iter=40)
    assert model.n_iter_ == spy.call_count <= 40


def test_dip_counts_the_step_at_which_it_settles(monkeypatch):
    monkeypatch.setattr("lrda.numerics.shallow.dip._TOLERANCE", 1)
    assert fit("dip", *shifted_blobs(60, 6)[:3], n_components=2).n_iter_ == 1


def test_sparse_data_too_large_to_be_dense_is_refused():
    X = sparse.eye_array(20_000, 50_000, format="csr")
    with pytest.raises(InputError, match=r"40,000 rows x 50,000 columns.*'lrda'"):
        fit("coral", X, np.arange(20_000) % 2, X)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("jda", {"n_components": 0}),
        ("jda", {"regularization": -1}),
        ("tca", {"kernel": "poly"}),
        ("svm", {"preprocessing": "zscore+whiten"}),
        ("svm", {"preprocessing": None}),
        ("dga-da", {"alpha": 1}),
        ("sa", {"classifier": "forest"}),
    ],
)
def test_a_bad_parameter_is_named(name, parameters):
    with pytest.raises(InputError, match=f"^{next(iter(parameters))} must be"):
        fit(name, *shifted_blobs()[:3], **parameters)
