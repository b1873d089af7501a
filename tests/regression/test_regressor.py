"""LRDARegressor as its users meet it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lrda
from lrda import InputError, LRDARegressor

MIXING = np.random.default_rng(0).normal(size=(3, 8))
DRIFT = np.array([3, -2, 0, 4, 3, -2, 0, -4])
NOISE = 0.2


def sensors(seed, n_rows=400, mean=0.0):
    """Eight sensors that mix three causes. The outcome follows the first two."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(n_rows, 3)) + np.array([mean, 0, 0])
    X = causes @ MIXING + 0.05 * rng.normal(size=(n_rows, 8))
    return X, 2 * causes[:, 0] + causes[:, 1] + NOISE * rng.normal(size=n_rows)


(SOURCE, Y), (CLEAN, TRUTH) = sensors(1), sensors(2)
TARGET = 1.2 * CLEAN + DRIFT


def fit(X=SOURCE, y=Y, **arguments):
    return LRDARegressor().fit(X, y, **{"X_target": TARGET} | arguments)


def rmse(predicted, truth=TRUTH):
    return np.sqrt(np.mean((predicted - truth) ** 2))


def held(intervals, truth=TRUTH):
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


def given(rows, truth=TRUTH):
    return np.where(np.isin(np.arange(len(truth)), rows), truth, np.nan)


@pytest.fixture(scope="module")
def model():
    return fit()


@parametrize_with_checks([LRDARegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_drift_is_undone_and_reported(model):
    assert rmse(model.transduction_) < 0.4 < 2 < rmse(model.predict(TARGET, sample_domain=0))
    assert_allclose(model.predict(TARGET), model.transduction_, atol=1e-6)
    assert_allclose(model.predict_interval(TARGET), model.transduction_interval_, atol=1e-6)
    assert model.source_error_ == pytest.approx(NOISE, rel=0.3)
    assert rmse(model.target_models_[-1].correction.apply(TARGET), CLEAN) < 0.25
    assert model.feature_shift_[[2, 6]].max() < model.feature_shift_[DRIFT != 0].min()
    assert model.verdict_ == "check some labels"
    assert any("drifted" in reason for reason in model.verdict_reasons_)


@pytest.mark.parametrize("mean", [1, 3])
def test_a_real_change_is_left_alone_also_beyond_the_sources_range(mean):
    X, truth = sensors(3, mean=mean)
    assert rmse(fit(X_target=X).transduction_, truth) < 0.25 * mean + 0.1


def test_other_units_are_undone_also_for_a_flag():
    flags = np.random.default_rng(0).integers(2, size=(2, 400))
    model = fit(np.c_[SOURCE, flags[0]], Y + flags[0], X_target=np.c_[CLEAN, flags[1]] * 1.8 + 32)
    assert rmse(model.transduction_, TRUTH + flags[1]) < 0.4


def test_without_a_shift_the_verdict_is_fine_and_the_intervals_hold():
    model = fit(X_target=CLEAN)
    assert (model.verdict_, model.verdict_reasons_) == ("fine", [])
    assert 0.85 < held(model.transduction_interval_) < 0.97
    assert model.estimated_error_ == pytest.approx(rmse(model.transduction_), rel=0.4)


def test_intervals_widen_with_coverage_and_with_distance():
    model = fit(X_target=CLEAN)
    widths = [np.ptp(model.predict_interval(CLEAN, c), axis=1) for c in (0.5, 0.9, 0.999)]
    assert (np.diff(widths, axis=0) > 0).all()
    assert np.ptp(model.predict_interval(CLEAN + DRIFT), axis=1).mean() > 3 * widths[1].mean()
    with pytest.raises(InputError, match="coverage"):
        model.predict_interval(CLEAN, 90)


def test_suggested_labels_are_kept_and_teach_a_new_level_and_slope(model):
    truth, rows = 1.5 * TRUTH + 10, model.suggest(50)
    taught, new = fit(y_target=given(rows, truth)), np.setdiff1d(np.arange(400), rows)
    assert_array_equal(taught.transduction_[rows], truth[rows])
    assert_array_equal(taught.transduction_interval_[rows].T, [truth[rows]] * 2)
    error = rmse(taught.transduction_[new], truth[new])
    assert error < 1.3 * 1.5 * NOISE
    assert taught.estimated_error_ == pytest.approx(error, rel=0.3)
    assert 0.8 < held(taught.transduction_interval_[new], truth[new]) < 0.97
    assert taught.verdict_ == "fine"
    assert sorted(taught.suggest(1000)) == new.tolist()


def test_one_wild_label_does_not_move_the_other_rows():
    y_target = given(range(20))
    y_target[0] += 100
    assert rmse(fit(X_target=CLEAN, y_target=y_target).transduction_[20:], TRUTH[20:]) < 1


def test_labels_name_a_column_whose_meaning_changed():
    extra = np.random.default_rng(4).normal(size=(2, 400))
    X, X_target = np.c_[SOURCE, extra[0]], np.c_[CLEAN, extra[1]]
    model = fit(X, X_target=X_target, y_target=given(range(60), TRUTH + 2 * extra[1]))
    assert model.changed_features_ == [8]
    assert rmse(model.transduction_, TRUTH + 2 * extra[1]) < 0.7


def test_row_order_does_not_matter():
    order, y_target = np.random.default_rng(0).permutation(400), given(range(15))
    first = fit(y_target=y_target)
    second = fit(SOURCE[::-1], Y[::-1], X_target=TARGET[order], y_target=y_target[order])
    assert_array_equal(second.transduction_interval_, first.transduction_interval_[order])
    assert_array_equal(order[second.suggest(10)], first.suggest(10))


@pytest.mark.parametrize("factor", [1e-150, 1e200])
def test_the_outcomes_unit_does_not_matter(model, factor):
    scaled = fit(y=Y * factor)
    assert_allclose(scaled.transduction_ / factor, model.transduction_, atol=0.05)
    assert scaled.estimated_error_ / factor == pytest.approx(model.estimated_error_, rel=0.05)


def test_several_sources_and_targets_in_both_forms():
    unrelated, other = sensors(5)[0], CLEAN - DRIFT
    model = fit([SOURCE, unrelated], [Y, Y], X_target=[TARGET, other])
    assert rmse(model.transduction_, np.r_[TRUTH, TRUTH]) < 0.4
    assert_allclose(model.predict(np.r_[TARGET, other]), model.transduction_, atol=1e-6)
    assert np.sum(model.suggest(10) < 400) == 5
    order = np.random.default_rng(0).permutation(1600)
    ids, X = np.repeat([0, 1, -1, -2], 400)[order], np.r_[SOURCE, unrelated, TARGET, other][order]
    y = np.r_[Y, Y, np.full(800, np.inf)][order]
    stacked, places = fit(X, y, X_target=None, sample_domain=ids), order[ids < 0] - 800
    assert_allclose(stacked.transduction_, model.transduction_[places])
    assert_array_equal(places[stacked.suggest(10)], model.suggest(10))


def test_weights_decide_between_conflicting_rows():
    weights = np.repeat([0.99, 0.01], 400)
    model = fit(np.r_[SOURCE, SOURCE + 0.01], np.r_[Y, Y + 10], sample_weight=weights)
    assert abs(np.mean(model.transduction_ - TRUTH)) < 0.4


def test_a_frame_with_gaps_categories_and_dates_is_saved_and_loaded(tmp_path):
    def table(X, y, seed):
        rng = np.random.default_rng(seed)
        kind, day = rng.choice(["a", "b"], 400), rng.integers(300, size=400)
        frame = pd.DataFrame(np.where(rng.random(X.shape) < 0.02, np.nan, X)).add_prefix("s")
        frame = frame.assign(kind=kind, day=pd.to_datetime(day, unit="D"))
        return frame, y + 5 * (kind == "a") + 2 * np.sin(2 * np.pi * day / 7)

    (X, y), (X_target, truth) = table(SOURCE, Y, 0), table(CLEAN, TRUTH, 1)
    y_target = [*truth[:10], *[None] * 390]
    model = fit(X, y, X_target=X_target.iloc[:, ::-1], y_target=y_target)
    assert model.score(X_target, truth) > 0.95
    assert len(model.feature_shift_) == 10
    model.save(tmp_path / "model.lrda")
    loaded = lrda.load(tmp_path / "model.lrda")
    assert_array_equal(loaded.predict_interval(X_target), model.predict_interval(X_target))
    assert_array_equal(loaded.suggest(5), model.suggest(5))
    assert_array_equal(loaded.update(X).transduction_, model.update(X).transduction_)


def test_update_follows_drift_and_keeps_what_labels_taught():
    model = fit(y_target=given(range(30), TRUTH + 10))
    X, truth = sensors(6)
    assert rmse(model.predict(X + 2 * DRIFT), truth + 10) > 1
    assert rmse(model.update(X + 2 * DRIFT).transduction_, truth + 10) < 0.5
    assert rmse(model.update(X[-3:] + 2 * DRIFT).transduction_, truth[-3:] + 10) < 1


def test_amounts_with_heavy_tails_stay_positive_and_extrapolate():
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(size=(800, 3)))
    y = X[:, 0] ** 1.5 * X[:, 1] * np.exp(0.05 * rng.normal(size=800))
    is_large = X[:, 0] * np.exp(rng.normal(size=800)) > 1
    model = fit(X[~is_large], y[~is_large], X_target=X[is_large])
    assert model.transduction_interval_.min() >= 0
    assert model.score(X[is_large], y[is_large]) > 0.9


def test_spectra_from_a_second_instrument():
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, 400)
    amounts = rng.uniform(size=(2, 100, 5))
    X = amounts @ np.exp(-(((axis - np.linspace(0.3, 0.7, 5)[:, None]) / 0.15) ** 2))
    X += 0.002 * rng.normal(size=X.shape)
    model = fit(X[0], amounts[0, :, 2], X_target=1.05 * X[1] + 0.2 * np.sin(9 * axis))
    # No method can know by how much the two samples' mean amounts differ by chance.
    errors = model.transduction_ - amounts[1, :, 2]
    assert abs(errors.mean()) < abs(np.diff(amounts[..., 2].mean(axis=1))[0]) + 0.01
    assert errors.std() < 0.03


def test_input_larger_than_the_memory_is_read_in_blocks(tmp_path):
    X, truth = sensors(7, 45_000)
    wide = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", float, (len(X), 64))
    mixing, drift = np.split(np.random.default_rng(0).normal(size=(9, 64)), [8])
    wide[:] = X @ mixing + 5 * drift
    tracemalloc.start()
    model = LRDARegressor(memory="20MB").fit(SOURCE @ mixing, Y, X_target=wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 < wide.nbytes
    assert rmse(model.transduction_, truth) < 0.4
    values, intervals = next(model.predict_blocks(wide))
    assert_allclose(values, model.transduction_[: len(values)], atol=1e-5)
    assert len(intervals) == len(values) < 5000


def test_dask_and_sparse_input_give_the_same_result(model):
    array = pytest.importorskip("dask.array")
    for form in (sparse.csr_array, lambda X: array.from_array(X, chunks=(150, 4))):
        same = fit(form(SOURCE), X_target=form(TARGET))
        assert_allclose(same.predict(form(TARGET)), model.transduction_, atol=1e-6)


def test_a_very_wide_sparse_matrix_is_never_made_dense():
    X, X_target = (
        sparse.hstack([sparse.eye_array(150, 1_000_000), rows[:150]], "csr")
        for rows in (SOURCE, CLEAN)
    )
    assert fit(X, Y[:150], X_target=X_target).score(X_target, TRUTH[:150]) > 0.9


def test_a_pipeline_routes_the_domains():
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), LRDARegressor())
        pipeline.fit(np.r_[SOURCE, TARGET], np.r_[Y, Y], sample_domain=np.repeat([0, -1], 400))
        assert pipeline.score(TARGET, TRUTH) > 0.95
        assert pipeline.score(SOURCE, Y, sample_domain=0) > 0.95


@pytest.mark.parametrize(("y", "reason"), [(np.full(400, 0.1), "constant"), (Y[::-1], "nothing")])
def test_a_source_that_teaches_nothing_is_not_to_be_used(y, reason):
    model = fit(y=y, X_target=CLEAN)
    assert model.verdict_ == "do not use"
    assert reason in model.verdict_reasons_[0]
    assert rmse(model.transduction_, y.mean()) < 0.3 * y.std() + 1e-9


def test_a_large_drift_that_is_probably_undone_only_asks_for_labels():
    X, clean = np.random.default_rng(0).normal(size=(2, 400, 8))
    model = fit(X=X, y=X.sum(axis=1), X_target=clean + 5)
    assert rmse(model.transduction_, clean.sum(axis=1)) < model.source_spread_
    assert model.estimated_error_ > 1.5 * model.source_spread_
    assert model.verdict_ == "check some labels"


def test_labels_that_the_model_cannot_explain_say_so():
    assert fit(y_target=given(range(60), TRUTH[::-1])).verdict_ == "do not use"


@pytest.mark.parametrize("n_source", [1, 2, 400])
@pytest.mark.parametrize("y_target", [[None], [-1], [-1, None]])
def test_tiny_domains(n_source, y_target):
    X_target = TARGET[: len(y_target)]
    model = fit(SOURCE[:n_source], Y[:n_source], X_target=X_target, y_target=y_target)
    assert np.isfinite([*model.predict_interval(TARGET).ravel(), model.estimated_error_]).all()
    assert y_target[0] in (None, model.transduction_[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [*Y[1:], "high"]}, "y holds 'high' in row 399, which is not a number"),
        ({"y": np.r_[np.inf, Y[1:]]}, "y contains infinity in row 0"),
        ({"y": [None, *Y[1:]]}, "y contains NaN or None in row 0"),
        ({"y": np.arange(400).astype("datetime64[D]")}, "real numbers"),
        ({"y_target": ["?"] * 400}, "y_target holds '\\?'"),
        ({"y_target": TRUTH[:5]}, "5 labels for 400 rows"),
        ({"X_target": np.r_[TARGET, [[np.inf] * 8]]}, "infinity in row 400"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(**arguments)


def test_a_failed_update_leaves_the_model_as_it_was(model):
    before = model.transduction_.copy()
    for method in (model.update, model.predict):
        with pytest.raises(InputError, match="infinity in row 1"):
            method(np.array([TARGET[0], [np.inf] * 8]))
    assert_array_equal(model.transduction_, before)
