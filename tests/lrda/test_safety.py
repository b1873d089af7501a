"""Users' data: other class shares, tables, given labels, several domains, unknown classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toy import shifted_blobs

from lrda import LRDA
from lrda.datasets import load_benchmark
from lrda.scorers import EstimatedAccuracy, NeighborAgreement, ReverseValidation

widths = pytest.mark.parametrize("n_features", [12, 400])


def blobs(n_features, n_classes=6, shift=0.3, **options):
    return shifted_blobs(600, n_features, n_classes, shift, n_features**0.3 / 2, **options)


def score(X, y, X_target, truth, **parameters):
    return np.mean(LRDA(**parameters).fit(X, y, X_target=X_target).transduction_ == truth)


def plain(X, y, X_target, truth):
    return make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y).score(X_target, truth)


def halves(X, y):
    first, second = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
    return X[first], y[first], X[second], y[second]


@widths
@pytest.mark.parametrize(
    "counts",
    [[100, 0, 0, 0, 0, 0], [80, 0, 40, 0, 0, 0], [100, 50, 25, 12, 6, 3], [1, 1, 0, 3, 0, 0]],
)
def test_the_targets_class_shares_are_found(n_features, counts):
    X, y, X_target, truth = blobs(n_features)
    rows = np.concatenate([np.flatnonzero(truth == c)[:n] for c, n in enumerate(counts)])
    model = LRDA().fit(X, y, X_target=X_target[rows])
    assert np.mean(model.transduction_ == truth[rows]) > 0.95
    np.testing.assert_allclose(model.target_shares_, np.divide(counts, len(rows)), atol=0.03)


@widths
def test_an_unbalanced_source_teaches_its_rare_classes(n_features):
    X, y, X_target, truth = blobs(n_features)
    rows = np.concatenate(
        [np.flatnonzero(y == c)[:n] for c, n in enumerate([100, 100, 10, 10, 6, 6])]
    )
    assert score(X[rows], y[rows], X_target, truth) > 0.92


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
def test_without_shift_it_matches_a_plain_classifier(load):
    task = halves(*load(return_X_y=True))
    assert score(*task) > plain(*task) - 0.025
    assert LRDA().fit(*task[:2]).score(*task[2:]) > plain(*task) - 0.025


def test_drift_in_offset_and_gain_is_undone_in_any_units():
    X, y, X_target, truth = halves(*load_wine(return_X_y=True))
    rng = np.random.default_rng(0)
    X_target = X_target * rng.uniform(0.5, 2, 13) + rng.normal(0, 2, 13) * X.std(axis=0)
    assert plain(X, y, X_target, truth) < 0.7
    assert score(X, y, X_target, truth) > 0.93
    units = 10 ** rng.uniform(-4, 4, 13)
    assert score(X * units + 1e3, y, X_target * units + 1e3, truth) > 0.93


def test_a_corner_of_the_source_is_not_mistaken_for_drift():
    X, y, X_target, truth = halves(*load_breast_cancer(return_X_y=True))
    corner = X_target[:, 0] > np.median(X_target[:, 0])
    assert score(X, y, X_target[corner], truth[corner]) > 0.93


def test_classes_that_differ_only_in_magnitude():
    X, y, X_target, truth = halves(*make_circles(400, noise=0.08, factor=0.5, random_state=0))
    assert score(X, y, X_target * 3 + 5, truth) > 0.95


def test_the_residual_finds_and_disarms_features_that_differ():
    X, y, X_target, truth = shifted_blobs(1000, 60, 4, shift=0, spread=4)
    rng = np.random.default_rng(1)
    X[:, 10], X_target[:, 10] = 5 * (y % 2) + rng.normal(size=1000), rng.normal(2.5, 2.7, 1000)
    X[:, 40], X_target[:, 40] = rng.normal(2.5, 2.7, 1000), 5 * (truth // 2) + rng.normal(size=1000)
    model = LRDA().fit(X, y, X_target=X_target)
    assert np.flatnonzero(model.residual_weights_).tolist() == [10, 40]
    assert (
        np.mean(model.transduction_ == truth) > score(X, y, X_target, truth, residual=False) + 0.03
    )


def test_the_residual_stays_zero_when_all_features_move_alike():
    X, y, X_target, _ = blobs(100, shift=2)
    assert not LRDA().fit(X, y, X_target=X_target).residual_weights_.any()


@widths
def test_given_labels_are_kept_and_teach_a_new_class(n_features):
    X, y, X_target, truth = blobs(n_features)
    given = np.full(600, np.nan)
    for label in range(6):
        given[np.flatnonzero(truth == label)[:5]] = label
    given[np.flatnonzero(truth == 0)[0]] = 1  # even a wrong one is kept
    model = LRDA().fit(X[y < 5], y[y < 5], X_target=X_target, y_target=given)
    known = ~np.isnan(given)
    np.testing.assert_array_equal(model.transduction_[known], given[known])
    assert np.mean(model.transduction_[truth == 5] == 5) > 0.9
    assert not known[model.suggest(20)].any()
    assert len(set(model.suggest(1000))) == 600 - 30


@widths
def test_targets_moved_in_opposite_directions_from_listed_frames(n_features):
    X, y, X_target, truth = blobs(n_features, shift=0)
    move = np.random.default_rng(0).normal(0, 3, n_features)
    sources = [pd.DataFrame(X[rows]) for rows in np.split(np.arange(120), [20, 60])]
    targets = [X_target[:300] + move, X_target[300:] - move]
    model = LRDA().fit(sources, np.split(y[:120], [20, 60]), X_target=targets)
    assert np.mean(model.transduction_ == truth) > 0.95
    assert np.mean(model.predict(targets[1], sample_domain=-2) == truth[300:]) > 0.95
    assert np.mean(model.predict(np.concatenate(targets)) == truth) > 0.93
    assert np.mean(model.predict(X[60:], sample_domain=2) == y[60:]) > 0.9


def test_interleaved_targets_come_back_in_the_callers_order():
    X, y, X_target, truth = blobs(12, shift=0)
    domain = np.tile([-7, -2, -2], 200)
    rows = np.concatenate([X_target + domain[:, None], X])
    model = LRDA().fit(rows, np.r_[0 * truth, y], sample_domain=np.r_[domain, np.full(600, 3)])
    assert np.mean(model.transduction_ == truth) > 0.95


@widths
def test_an_unrelated_source_is_left_out(n_features):
    X, y, X_target, truth = blobs(n_features)
    other = shifted_blobs(900, n_features, 6, seed=5)
    model = LRDA().fit([other.X_source, X], [other.y_source, y], X_target=X_target)
    assert model.source_weights_[0] < 0.05
    assert np.mean(model.transduction_ == truth) > score(X, y, X_target, truth) - 0.01


@widths
def test_a_class_that_the_source_lacks_is_called_unknown(n_features):
    X, y, X_target, truth = shifted_blobs(600, n_features, 5, shift=0.2, spread=0.6)
    model = LRDA(detect_unknown=True).fit(X[y < 4], y[y < 4], X_target=X_target)
    expected = np.array([0, 1, 2, 3, "unknown"], dtype=object)[truth]
    assert np.mean(model.transduction_ == expected) > 0.95
    assert np.mean(model.predict(X_target) == expected) > 0.95
    assert LRDA().fit(X, y, X_target=X_target).looks_unknown_.mean() < 0.02


@widths
def test_one_rare_unknown_row_among_one_class(n_features):
    X, y, X_target, truth = shifted_blobs(150, n_features, 3, shift=0, spread=0.5)
    source = np.r_[np.flatnonzero(y == 0)[:25], np.flatnonzero(y == 1)[:20]]
    target = np.r_[np.flatnonzero(truth == 0)[:44], np.flatnonzero(truth == 2)[:1]]
    model = LRDA(detect_unknown=True).fit(
        X[source], np.array(["A", "B"])[y[source]], X_target=X_target[target]
    )
    assert model.transduction_.tolist() == ["A"] * 44 + ["unknown"]


@pytest.mark.parametrize("spread", [2, 6, 9])
def test_the_estimated_accuracy_follows_the_true_one(spread):
    X, y, X_target, truth = shifted_blobs(900, 40, 6, shift=1, spread=spread)
    model = LRDA().fit(X, y, X_target=X_target)
    low, high = model.estimated_accuracy_range_
    assert low < model.estimated_accuracy_ < high
    assert model.estimated_accuracy_ == pytest.approx(
        np.mean(model.transduction_ == truth), abs=0.1
    )


@pytest.mark.parametrize("scorer", [EstimatedAccuracy, NeighborAgreement, ReverseValidation])
def test_scorers_choose_without_target_labels(scorer):
    X, y, X_target, truth = blobs(12, shift=1)
    rows, domain = np.concatenate([X, X_target]), np.repeat([0, -1], 600)
    scoring, scores = (
        scorer(X, y, X_target) if scorer is ReverseValidation else scorer(X_target),
        [],
    )
    for hidden in (truth, truth[::-1]):
        search = GridSearchCV(
            LRDA(n_rounds=4),
            {"n_components": [1, 12]},
            scoring=scoring,
            cv=KFold(2, shuffle=True, random_state=0),
            refit=False,
        )
        search.fit(rows, np.r_[y, hidden], sample_domain=domain)
        assert search.best_params_ == {"n_components": 12}
        scores.append(search.cv_results_["mean_test_score"])
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize(
    ("name", "least"), [("coil20", 0.97), ("mnist-usps", 0.8), ("surf", 0.542)]
)
def test_real_benchmarks(benchmark_data, name, least):
    data = load_benchmark(name, benchmark_data)
    assert np.mean([score(*data.domains[s], *data.domains[t]) for s, t in data.tasks]) >= least


def test_classes_that_differ_faintly_in_many_noisy_columns():
    X, y, X_target, truth = shifted_blobs(1500, 1500, 30, shift=0, spread=11)
    assert score(X, y, X_target, truth) > plain(X, y, X_target, truth) - 0.02
