import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize, scale
from toy import shifted_blobs

from lrda import make_method
from lrda.numerics.shallow.preprocessing import choose_recipe, preprocess
from lrda.numerics.shallow.steps import run


def test_stages_agree_with_scikit_learn_and_repeat_on_new_rows():
    Xs, Xt = np.random.default_rng(0).poisson(3, size=(2, 30, 6)).astype(float)
    Xs[0], Xt[:, 2] = 0, 0
    source, target, steps = preprocess("sum+zscore+l2", Xs, Xt)
    assert_allclose(source, normalize(scale(normalize(Xs, "l1"))))
    assert_allclose(target, normalize(scale(normalize(Xt, "l1"))))
    assert_allclose(run(steps, Xt[:1]), target[:1])


def test_source_stages_ignore_the_target():
    Xs, _, Xt, _ = shifted_blobs()
    target = preprocess("source-zscore", Xs, Xt).target
    assert_allclose(target, (Xt - Xs.mean(axis=0)) / Xs.std(axis=0))


def test_a_constant_column_stays_zero_despite_rounding():
    X = np.column_stack([np.full(1000, 0.1), np.arange(1000)]).astype(np.float32)
    assert not preprocess("zscore", X, X).source[:, 0].any()


@pytest.mark.parametrize("name", ["1nn", "jda"])
def test_classes_that_differ_only_in_magnitude(name):
    y = np.arange(200) % 2
    X = (1 + 2 * y[:, None]) * np.random.default_rng(0).normal(1, 0.1, size=(200, 3))
    model = make_method(name).fit(X[:100], y[:100], X_target=X[100:])
    assert model.score(X[100:], y[100:]) == 1


@pytest.mark.parametrize(
    ("shift", "rows", "uses_own_statistics"),
    [(2, "all", True), (0, "one class", False), (0, "one row", False)],
)
def test_the_target_is_centred_only_if_it_has_drifted(shift, rows, uses_own_statistics):
    Xs, y, Xt, truth = shifted_blobs(shift=shift)
    target = {"all": Xt, "one class": Xt[truth == 0], "one row": Xt[:1]}[rows]
    assert ("source-" not in choose_recipe(Xs, y, target, adapt=True)) == uses_own_statistics


@pytest.mark.parametrize("name", ["svm", "1nn"])
def test_the_baselines_learn_nothing_from_the_target(name):
    Xs, y, Xt, _ = shifted_blobs()
    with_target, without = make_method(name).fit(Xs, y, X_target=Xt), make_method(name).fit(Xs, y)
    assert_allclose(with_target.transduction_proba_, without.predict_proba(Xt))
