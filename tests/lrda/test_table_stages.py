"""The stages of a table's fit, each against a known answer or an independent reference."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from toy import shifted_blobs

from lrda import LRDA, InputError
from lrda.numerics.gaps import fit_gaps
from lrda.numerics.lrda.shared.anchors import MAX_ANCHORS, Anchors
from lrda.numerics.lrda.table import forest, logistic
from lrda.numerics.lrda.table.anchors import thinned
from lrda.numerics.lrda.table.columns import column_moments, fit_view, source_floors, with_gaps_like
from lrda.numerics.lrda.table.corrections import Covariation, compare_columns
from lrda.numerics.lrda.table.forest import Grower, stored_trees
from lrda.numerics.lrda.table.label_residual import fit_label_residual
from lrda.numerics.lrda.table.logistic import _PENALTY, fit_logistic
from lrda.numerics.lrda.table.shares import factors_despite_offset, factors_from_proba
from lrda.numerics.lrda.table.source_model import fit_source_model
from lrda.numerics.lrda.table.trees import Trees

BLOBS = shifted_blobs(600, 8, 3, shift=0, spread=2)


def grower(X, y):
    return Grower(X.astype(np.float32), y, np.arange(len(y)) % 8, np.random.default_rng(0))


@pytest.fixture(scope="module")
def grown():
    own = grower(BLOBS.X_source, BLOBS.y_source)
    return own.grown(8) + own.grown(4, np.array([1, 4, 6]))


def test_stored_trees_predict_as_scikit_learns(grown):
    X = BLOBS.X_source
    for tree in grown:
        assert_array_equal(stored_trees([tree]).proba(X[tree.left_out]), tree.held_out)
    expected = np.mean([stored_trees([tree]).proba(X) for tree in grown], axis=0)
    assert_allclose(stored_trees(grown).proba(X), expected, atol=1e-6)


def test_a_threshold_between_neighbouring_float32_values_parts_them():
    low = np.nextafter(np.float32(1), 2)
    high = np.nextafter(low, 2)
    middle = (float(low) + float(high)) / 2  # As float32, it would round to `high`.
    children, thresholds = np.array([[1, 2], [-1, -1], [-1, -1]]), np.array([middle, 0, 0])
    stump = Trees(np.array([3]), children, np.zeros(3, int), thresholds, np.array([[5.0], [7.0]]))
    assert stump.predict(np.array([[low], [high]])).tolist() == [5, 7]


def test_only_decided_rows_skip_trees_whatever_rows_come_with_them(grown):
    X, trees = BLOBS.X_target, stored_trees(grown, faint=np.array([0.2, 0.2, 0.01]))
    first, whole, proba = (
        stored_trees(grown[:4]).proba(X),
        stored_trees(grown).proba(X),
        trees.proba(X),
    )
    is_decided = np.array([sum(row >= [0.2, 0.2, 0.01]) == 1 for row in first])
    assert 0.1 < is_decided.mean() < 0.9
    assert_allclose(proba, np.where(is_decided[:, None], first, whole), atol=1e-6)
    assert_array_equal(proba[:50], np.concatenate([trees.proba(row[None]) for row in X[:50]]))


def test_a_large_source_gets_fewer_and_larger_trees_that_may_miss_a_class(monkeypatch):
    monkeypatch.setattr(forest, "_ROWS_A_SIZE", 300)
    monkeypatch.setattr(forest, "_TREE_ROWS", 50)
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = np.r_[0, 1 + (X[1:, 0] > 0)]
    trees = grower(X, y).grown(24)
    assert len(trees) == 12
    assert np.mean(stored_trees(trees).proba(X).argmax(axis=1) == y) > 0.97


@pytest.mark.parametrize(
    ("field", "value"), [("children", 0), ("children", 10**6), ("columns", 99)]
)
def test_nodes_that_are_no_trees_are_refused(grown, field, value):
    trees = stored_trees(grown)
    damaged = getattr(trees, field).copy()
    damaged[0] = value
    with pytest.raises(InputError, match="damaged"):
        replace(trees, **{field: damaged}).proba(BLOBS.X_target)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(600, 8), (60, 200)])
def test_each_fold_of_the_logistic_regression_is_scikit_learns(n_rows, n_columns):
    X, y, _, _ = shifted_blobs(n_rows, n_columns, 3, spread=n_columns**0.4)
    X, folds = X / X.std(), np.arange(n_rows) % 3
    held_out = fit_logistic(X, y, folds)[1]
    expected = LogisticRegression(alpha=_PENALTY, tol=1e-8).fit(X[folds > 0], y[folds > 0])
    assert_allclose(held_out[folds == 0], expected.predict_proba(X[folds == 0]), atol=0.02)


def test_a_sample_of_rows_keeps_a_rare_class_as_rare_as_it_is(monkeypatch):
    monkeypatch.setattr(logistic, "_MOST_ROWS", 1000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    chance = expit(X[:, 0] - 3)
    held_out = fit_logistic(X, (rng.random(20_000) < chance) * 1, np.arange(20_000) % 3)[1]
    assert np.abs(held_out[:, 1] - chance).mean() < 0.01


def test_the_source_model_finds_the_true_probabilities():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4)).astype(np.float32)
    chance = expit(2 * X[:, 0] - X[:, 1])
    fit = fit_source_model(X[:3000], (rng.random(4000) < chance)[:3000] * 2, 3, seed=0)
    proba = fit.model.proba(X[3000:])
    assert np.abs(proba[:, 2] - chance[3000:]).mean() < 0.05
    assert not proba[:, 1].any()
    assert_array_equal(np.argsort(-fit.importance)[:2], [0, 1])


def test_repeats_of_a_subject_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.arange(1500) % 150)
    X = rng.normal(size=(150, 20))[subjects] + 0.1 * rng.normal(size=(1500, 20))
    held_out = fit_source_model(X.astype(np.float32), subjects % 2, 2, seed=0).held_out
    assert np.mean(held_out.argmax(axis=1) == subjects % 2) < 0.7


def comparison(X, y, X_target):
    view = fit_view("table", fit_gaps(X, X_target), X)
    moments = column_moments(view, X, source_floors(X), y, y.max() + 1)
    return compare_columns(view, moments, X_target)


def test_the_correction_inverts_a_drift_and_leaves_flags_and_zeros():
    rng = np.random.default_rng(0)
    amounts = rng.lognormal(size=4000) * (rng.random(4000) < 0.6)
    X = np.c_[rng.normal(5, 2, 4000), amounts, rng.random(4000) < 0.3]
    drifted = np.c_[3 * X[:, 0] - 7, 2 * X[:, 1], rng.random(4000) < 0.8]
    corrected = comparison(X, np.arange(4000) % 2, drifted).onto_moments(np.ones(2)).apply(drifted)
    assert_allclose(corrected[:, :2], X[:, :2], atol=0.05, rtol=0.01)
    assert_array_equal(corrected[:, 1] == 0, amounts == 0)
    assert_array_equal(corrected[:, 2], drifted[:, 2])


def test_other_class_shares_need_no_correction_once_they_are_known():
    X, y, _, _ = shifted_blobs(6000, 4, 2, shift=0, spread=0.5)
    compared = comparison(X, y, X[y == 0])
    assert np.abs(compared.onto_moments(np.array([2, 0])).apply(X) - X).mean() < 0.05
    assert np.abs(compared.onto_moments(np.ones(2)).apply(X) - X).mean() > 0.5


def test_a_move_across_the_covariation_is_drift():
    together = Covariation(np.full((16, 1), 0.25), np.array([16.0]))
    assert together.drift_odds(np.ones(16), 16) < -2
    assert together.drift_odds((-1.0) ** np.arange(16), 16) > 1


def test_class_shares_are_recovered_from_true_probabilities():
    rng = np.random.default_rng(0)
    x = rng.normal(np.where(np.arange(5000) < 1000, -1.5, 1.5))
    proba = np.c_[expit(-3 * x), expit(3 * x)]
    assert_allclose(factors_from_proba(proba, np.full(2, 0.5)), [0.4, 1.6], atol=0.03)


def test_class_shares_are_recovered_despite_an_offset():
    X, y, X_target, truth = shifted_blobs(900, 12, 3, shift=0.7)
    reference = LRDA().fit(X, y).target_models_[-1].voters.reference
    rows = reference.embedding.project(reference.embedding.features(X_target[truth > 0]))
    assert_allclose(factors_despite_offset(rows, reference), [0, 1.5, 1.5], atol=0.05)


def test_the_source_gets_the_targets_gaps():
    own, target = np.zeros((100, 3), bool), np.arange(10)[:, None] < [0, 4, 10]
    assert_allclose(
        with_gaps_like(np.ones((100, 3)), own, target).mean(axis=0), [1, 0.6, 0], atol=0.011
    )


def test_given_labels_teach_where_the_vote_is_wrong():
    X = np.random.default_rng(0).normal(size=(1000, 3)).astype(np.float32)
    voted, truth = expit(6 * X[:, 0]), ((X[:, 0] > 0) | (X[:, 1] > 0.5)) * 1
    proba, known = np.c_[1 - voted, voted], np.arange(150)
    residual, _ = fit_label_residual(X, known, np.eye(2)[truth[known]], proba[known], np.ones(3))
    corrected = residual.corrected(proba, X)
    assert np.mean(proba.argmax(axis=1) == truth) < 0.87
    assert np.mean(corrected.argmax(axis=1)[150:] == truth[150:]) > 0.94
    assert residual.explained.argmax() == 1
    assert residual.explained[2] == 0


@pytest.mark.parametrize(("n_stripes", "n_searched"), [(2, MAX_ANCHORS // 8), (300, None)])
def test_fewer_anchors_are_searched_only_if_they_label_as_well(n_stripes, n_searched):
    rows = np.random.default_rng(0).random((MAX_ANCHORS, 1))
    labels = np.eye(2)[(rows[:, 0] * n_stripes).astype(int) % 2]
    assert thinned(Anchors(rows, labels, rows[:, 0], 0.6, 5, 0.05)).n_searched == n_searched


def test_readings_share_a_correction_only_where_they_agree():
    X, y, X_target, _ = shifted_blobs(1500, 8, 3, shift=0, spread=2)
    voters = LRDA().fit(X, y, X_target=X_target).target_models_[-1].voters
    assert len(voters.readings) > 2
    assert len({reading.correction.key for reading in voters.readings}) == 1
    X = np.random.default_rng(0).normal(size=(3000, 3))
    voters = LRDA().fit(X[::2], X[::2, 0] > 0, X_target=X[1::2] + 1).target_models_[-1].voters
    assert len({reading.correction.key for reading in voters.readings}) > 1
