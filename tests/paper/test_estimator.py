import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks
from toy import shifted_blobs

from lrda import InputError, PaperLRDA, load, make_method


@pytest.fixture
def task():
    return shifted_blobs(shift=0.3)


def fitted(task, y_target=None, **parameters):
    model = PaperLRDA(**parameters)
    return model.fit(task.X_source, task.y_source, X_target=task.X_target, y_target=y_target)


@parametrize_with_checks([PaperLRDA()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_labels_the_target_and_predicts_the_same(task):
    model = fitted(task)
    assert np.mean(model.transduction_ == task.y_target) > 0.95
    assert_allclose(model.predict_proba(task.X_target), model.transduction_proba_)
    assert_array_equal(model.predict(sparse.csr_array(task.X_target[:1])), model.transduction_[:1])


def test_transform_preprocesses_each_row_as_its_own_domain(task):
    model = fitted(task, preprocessing="center")
    expected = [(X - X.mean(axis=0)) @ model.components_.T for X in (task.X_source, task.X_target)]
    assert_allclose(model.transform(task.X_source, sample_domain=0), expected[0])
    assert_allclose(model.transform(task.X_target), expected[1])
    both, ids = np.vstack([task.X_source, task.X_target]), np.repeat([0, -1], 120)
    assert_allclose(model.transform(both, sample_domain=ids), np.vstack(expected))


@pytest.mark.parametrize("phi", [0.0, 0.3, 1.0])
def test_phi_fuses_the_two_classifiers(phi):
    task = shifted_blobs(spread=4)
    model = fitted(task, phi=phi, preprocessing="none")
    scores = task.X_target @ (phi * model.source_coef_ + (1 - phi) * model.target_coef_).T
    assert_array_equal(model.transduction_, scores.argmax(axis=1))


def test_the_printed_algorithm_leaves_the_target_classifier_at_chance():
    task = shifted_blobs(600, 40, n_classes=10, shift=0.3)
    printed = fitted(task, phi=0, update="printed", init="random")
    assert printed.history_["target loss"].max() < 1e-20
    assert np.mean(printed.transduction_ == task.y_target) < 0.3
    assert np.mean(fitted(task, phi=0).transduction_ == task.y_target) > 0.9


def test_given_labels_are_kept_and_learnt_from(task):
    """The target's classes are the source's renamed, which only its labels can reveal."""
    truth = (task.y_target + 1) % 3
    known = np.arange(len(truth)) < 60
    model = fitted(task, np.where(known, truth, np.nan), phi=0, n_components=6)
    assert_array_equal(model.target_scores_[known], np.eye(3)[truth[known]])
    assert_allclose(
        model.target_scores_[~known].T @ model.target_scores_[~known], np.eye(3), atol=1e-9
    )
    assert np.mean(model.transduction_[~known] == truth[~known]) > 0.95


@pytest.mark.parametrize("centred", [False, True])
def test_the_order_of_the_rows_does_not_matter(task, centred):
    X_source, X_target = (X - centred * X.mean(axis=0) for X in (task.X_source, task.X_target))
    one = PaperLRDA().fit(X_source, task.y_source, X_target=X_target)
    other = PaperLRDA().fit(X_source[::-1], task.y_source[::-1], X_target=X_target[::-1])
    assert_allclose(one.transduction_proba_, other.transduction_proba_[::-1], atol=1e-6)


def test_labels_on_target_rows_of_y_are_never_read(task):
    X, domain = np.vstack([task.X_source, task.X_target]), np.repeat([0, -1], 120)
    model = PaperLRDA(beta=[1, 10]).fit(
        X, np.r_[task.y_source, task.y_target], sample_domain=domain
    )
    assert_allclose(model.coef_, fitted(task, beta=[1, 10]).coef_)


@pytest.mark.parametrize("n_target", [1, 2, 120])
@pytest.mark.parametrize("scale", [0.0, 1.0])
def test_tiny_and_all_zero_targets(task, n_target, scale):
    model = fitted(task._replace(X_target=scale * task.X_target[:n_target]))
    assert_allclose(model.transduction_proba_.sum(axis=1), np.ones(n_target))


def test_all_zero_data(task):
    zeros = task._replace(X_source=0 * task.X_source, X_target=0 * task.X_target)
    model = fitted(zeros, preprocessing="none")
    assert_allclose(model.transduction_proba_, 1 / 3)


def test_search_equals_leaving_each_source_row_out():
    task = shifted_blobs(12, 8, spread=2, seed=1)
    grid = {"alpha": [0.1, 1.0], "beta": [0.01, 100.0], "preprocessing": "none"}
    model = fitted(task, **grid, cv=12, max_iter=5)
    results = model.cv_results_
    assert len(results["accuracy"]) == 4
    for index, (alpha, beta) in enumerate(zip(results["alpha"], results["beta"], strict=True)):
        hits = 0
        for row in range(12):
            rest = np.delete(task.X_source, row, axis=0), np.delete(task.y_source, row)
            one = PaperLRDA(alpha, beta, max_iter=5, preprocessing="none").fit(
                *rest, X_target=task.X_target
            )
            hits += one.predict(task.X_source[[row]])[0] == task.y_source[row]
        assert results["accuracy"][index] == pytest.approx(hits / 12)
    assert np.ptp(results["accuracy"]) > 0
    chosen = (results["alpha"] == model.alpha_) & (results["beta"] == model.beta_)
    assert results["accuracy"][chosen] == results["accuracy"].max()
    assert_allclose(
        model.coef_,
        fitted(task, **grid | {"alpha": model.alpha_, "beta": model.beta_}, max_iter=5).coef_,
    )


def test_search_without_a_target_does_not_see_the_held_out_labels():
    rng = np.random.default_rng(0)
    model = PaperLRDA(beta=[0.01, 0.1], max_iter=3).fit(
        rng.normal(size=(60, 200)), np.arange(60) % 3
    )
    assert model.cv_results_["accuracy"].max() < 0.55


def test_auto_is_the_papers_grid(task):
    model = fitted(task, beta="auto", cv=2, max_iter=2)
    assert_allclose(model.cv_results_["beta"], np.logspace(-6, 6, 13))
    assert model.beta == "auto"
    assert model.beta_ < 1e4


def test_survives_saving(task, tmp_path):
    model = make_method("lrda-paper", beta=[1.0, 10.0])
    model.fit(task.X_source, np.array(["a", "b", "c"])[task.y_source], X_target=task.X_target)
    model.save(tmp_path / "m.lrda")
    loaded = load(tmp_path / "m.lrda")
    assert_allclose(loaded.predict_proba(task.X_target), model.transduction_proba_)
    assert_array_equal(loaded.history_["objective"], model.history_["objective"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alpha", 0),
        ("beta", [1, -1]),
        ("beta", []),
        ("gamma", "large"),
        ("n_components", 0),
        ("phi", 1.5),
        ("update", "fast"),
        ("init", "zero"),
        ("max_iter", 0),
        ("cv", 1),
        ("preprocessing", "whiten"),
    ],
)
def test_bad_parameters_are_named(task, name, value):
    with pytest.raises(InputError, match=name):
        fitted(task, **{name: value})


def test_more_folds_than_rows(task):
    with pytest.raises(InputError, match="cv=200 needs that many source rows; got 120"):
        fitted(task, beta=[1, 2], cv=200)


def test_refuses_sparse_data_that_is_too_large_to_make_dense():
    X = sparse.eye_array(20_000, 100_000, format="csr")
    with pytest.raises(InputError, match="40,000 rows x 100,000 columns"):
        PaperLRDA().fit(X, np.arange(20_000) % 2, X_target=X)


def test_the_scale_of_the_data_does_not_matter(task):
    scaled = task._replace(X_source=1e3 * task.X_source, X_target=1e3 * task.X_target)
    assert_allclose(fitted(scaled).transduction_proba_, fitted(task).transduction_proba_, atol=1e-5)
