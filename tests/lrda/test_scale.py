"""Large input: blocks, disk, Dask, torch, updates and limits."""

import tracemalloc
from copy import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits
from toy import shifted_blobs

from lrda import LRDA, InputError, load
from lrda.numerics import neighbours
from lrda.progress import listening
from lrda.threads import one_blas_thread, usable_cores

TASK = shifted_blobs(1500, 300, 5, shift=1, spread=7)
SMALL = {"max_rows": 400, "memory": "16MB", "n_rounds": 6}


def fit(X=TASK.X_source, X_target=TASK.X_target, **parameters):
    return LRDA(**SMALL | parameters).fit(X, TASK.y_source, X_target=X_target)


@pytest.fixture(scope="module")
def expected():
    return fit()


def assert_same(model, expected):
    np.testing.assert_allclose(
        model.transduction_confidence_, expected.transduction_confidence_, atol=0.03
    )
    assert np.mean(model.transduction_ == expected.transduction_) > 0.998


def test_a_sample_and_the_moments_of_the_rest_match_the_whole(expected):
    whole = fit(max_rows="auto", memory="2GB")
    accuracies = [np.mean(model.transduction_ == TASK.y_target) for model in (whole, expected)]
    assert 0.8 < accuracies[0] < accuracies[1] + 0.02
    assert expected.target_models_[-1].voters.source_model.moments.counts.sum() == pytest.approx(
        1500
    )


def test_labelled_target_rows_teach_a_new_class_beside_a_sampled_source():
    X, y, X_target, truth = shifted_blobs(1200, 20, 4, shift=0.2, spread=0.5)
    given = np.where(np.arange(1200) < 40, truth, None)
    model = LRDA(max_rows=200).fit(X[y < 3], y[y < 3], X_target=X_target, y_target=given)
    assert np.mean(model.transduction_ == truth) > 0.98


def test_a_rare_class_survives_sampling():
    X, y, X_target, truth = shifted_blobs(6000, 20, 3, shift=0, spread=0.5)
    source, target = (
        np.flatnonzero((labels < 2) | (np.cumsum(labels == 2) <= 5)) for labels in (y, truth)
    )
    model = LRDA(max_rows=200).fit(X[source], y[source], X_target=X_target[target])
    np.testing.assert_array_equal(model.transduction_, truth[target])


def test_arrays_on_disk(tmp_path, expected):
    zarr = pytest.importorskip("zarr")
    np.save(tmp_path / "source.npy", TASK.X_source)
    zarr.save_array(tmp_path / "target.zarr", TASK.X_target)
    assert_same(
        fit(np.load(tmp_path / "source.npy", mmap_mode="r"), zarr.open(tmp_path / "target.zarr")),
        expected,
    )


@pytest.mark.parametrize("view", ["root-zscore", "table-log"])
def test_torch_tensors_and_the_device_parameter(view, monkeypatch):
    torch = pytest.importorskip("torch")

    def refuse(*_, **__):
        raise TypeError("A tensor on a GPU cannot be mixed with NumPy arrays.")

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)
    expected, tensors = fit(view=view), [torch.tensor(X) for X in TASK[::2]]
    assert_same(fit(*tensors, view=view), expected)
    assert_same(fit(device="cpu", view=view), expected)
    np.testing.assert_allclose(
        expected.transform(tensors[1]), expected.transform(TASK.X_target), atol=1e-3
    )
    assert_same(fit(view=view).update(tensors[1]), fit(view=view).update(TASK.X_target))
    np.testing.assert_array_equal(tensors[0].numpy(), TASK.X_source)
    with pytest.raises(InputError, match="device 'quantum'"):
        fit(device="quantum")


@pytest.mark.parametrize("view", ["unit", "table"])
def test_the_rounds_search_neighbours_on_a_gpu(view, monkeypatch):
    pytest.importorskip("torch")
    expected, search, kinds = fit(view=view), neighbours.nearest, set()

    def noting(queries, *others, **options):
        kinds.add(type(queries).__name__)
        return search(queries, *others, **options)

    monkeypatch.setattr("lrda.estimators.blocks.RowBlocks.on_gpu", lambda *_: True)
    monkeypatch.setattr(neighbours, "_LEAST_PAIRS_TO_MOVE", 0)
    monkeypatch.setattr(neighbours, "nearest", noting)
    assert_same(fit(device="cpu", view=view), expected)
    assert "Tensor" in kinds


def test_dask_workers_and_one_killed_during_the_fit(expected):
    distributed = pytest.importorskip("distributed")
    import dask.array
    import dask.dataframe

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster):
        source = dask.array.from_array(TASK.X_source, chunks=(400, 100))
        target = dask.dataframe.from_pandas(pd.DataFrame(TASK.X_target), npartitions=3)
        undisturbed, killed = fit(source, target), []
        assert_same(undisturbed, expected)

        def kill_once(description, done, total):
            if description == "Learning from the source" and not killed:
                killed.append(cluster.workers[0].process.process._process)
                killed[0].kill()

        with listening(kill_once):
            disturbed = fit(source, target)
        assert killed[0].exitcode
        np.testing.assert_array_equal(
            disturbed.transduction_confidence_, undisturbed.transduction_confidence_
        )
        np.testing.assert_array_equal(disturbed.predict(target), disturbed.transduction_)


def test_only_the_workers_need_the_device(monkeypatch, expected):
    pytest.importorskip("torch")
    dask_array = pytest.importorskip("dask.array")
    monkeypatch.setattr("lrda.estimators.lrda_parameters.choose_device", pytest.fail)
    assert_same(
        fit(*(dask_array.from_array(X, (500, -1)) for X in TASK[::2]), device="cpu"), expected
    )


def peak_bytes(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_stays_within_the_budget_and_every_row_gets_a_label():
    X, y, X_target, truth = shifted_blobs(40_000, 200, 4, shift=1, spread=3)
    model, peak = peak_bytes(lambda: LRDA(memory="30MB", n_rounds=4).fit(X, y, X_target=X_target))
    assert peak < 30e6 < X.nbytes
    assert np.mean(model.transduction_ == truth) > 0.99


@pytest.mark.parametrize(("width", "max_rows"), [(50_000, "auto"), (2**20, "auto"), (2**20, 1500)])
def test_wide_sparse_rows_are_never_made_dense(width, max_rows):
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 4
    words = np.column_stack(
        [
            rng.integers(50_000, size=(4000, 20)),
            100 * y[:, None] + rng.integers(60, size=(4000, 10)),
        ]
    )
    X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(4001) * 30), (4000, width))
    model, peak = peak_bytes(
        lambda: LRDA(n_components=32, n_rounds=4, max_rows=max_rows).fit(
            X[:2000], y[:2000], X_target=X[2000:]
        )
    )
    assert peak < 2000 * 50_000 * 2
    assert np.mean(model.transduction_ == y[2000:]) > 0.95
    assert model.score(X[2000:], y[2000:]) > 0.95
    assert len(model.residual_weights_) == width


def test_a_late_bad_value_is_named_by_its_row(expected):
    X = TASK.X_target.copy()
    X[1400, 5] = np.inf
    for call in (lambda: fit(X_target=X), lambda: expected.predict(X)):
        with pytest.raises(InputError, match="infinity in row 1400, column 5"):
            call()


def test_limits_are_refused_quickly():
    with pytest.raises(InputError, match="6,000 classes"):
        LRDA().fit(np.zeros((6000, 2)), np.arange(6000))
    with pytest.raises(InputError, match="300,000 columns"):
        LRDA().fit(np.broadcast_to(0.0, (100_000, 300_000)), np.arange(100_000) % 2)


@pytest.mark.parametrize("n_features", [10, 300])
def test_a_saved_model_follows_drift_without_the_source(tmp_path, n_features):
    X, y, X_target, truth = shifted_blobs(
        1500, n_features, 5, shift=0.3, spread=n_features**0.3 / 2
    )
    stale = LRDA().fit(X, y, X_target=X_target[:300])
    stale.save(tmp_path / "m.lrda")
    step = (X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0)) / 2
    for batch in range(1, 5):
        rows = slice(300 * batch, 300 * batch + 300)
        drifted = X_target[rows] + batch * step
        model = load(tmp_path / "m.lrda").update(drifted)
        model.save(tmp_path / "m.lrda")
        assert np.mean(model.transduction_ == truth[rows]) > 0.93
    assert stale.score(drifted, truth[rows]) < 0.7


@pytest.mark.parametrize("view", ["unit", "table-log"])
def test_blocks_in_threads_give_what_one_thread_gives(view):
    X, y, X_target, _ = shifted_blobs(9000, 20, shift=0.5, spread=3)
    models = []
    for n_threads in 1, 3:
        with threadpool_limits(n_threads, "blas"):
            models.append(LRDA(view=view, max_rows=300, n_rounds=3).fit(X, y, X_target=X_target))
            assert models[-1]._blocks(X_target).n_threads == usable_cores() == n_threads
    assert_same(*models)


def test_trees_get_the_cores_that_blas_gives_up_and_no_more():
    with threadpool_limits(3, "blas"), one_blas_thread():
        assert usable_cores() == 3
        assert {
            pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
        } == {1}


def test_the_caller_keeps_its_threads_between_blocks(expected):
    with threadpool_limits(2, "blas"):
        blocks = copy(expected).set_params(memory="2GB").predict_blocks(np.ones((9000, 300)))
        assert {usable_cores() for _ in blocks} == {2}


@pytest.mark.parametrize(("rank", "n_axes"), [(20, 256), (400, 300)])
def test_many_classes_get_more_axes_only_if_they_differ_along_them(rank, n_axes):
    rng, y = np.random.default_rng(0), np.arange(1800) % 150
    centres = rng.normal(size=(150, rank)) @ rng.normal(size=(rank, 300)) / rank**0.5
    # In the second case, loud noise fills the leading axes.
    noise = np.where(np.arange(300) < 260, 1 + 2 * (rank > 20), 1)
    X, X_target = centres[y] + noise * rng.normal(size=(2, 1800, 300))
    model = LRDA(view="unit", n_rounds=2).fit(X, y, X_target=X_target)
    assert model.n_components_ == n_axes
    assert np.mean(model.transduction_ == y) > 0.9
