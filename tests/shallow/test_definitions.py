"""Each method against its slow, literal form, on tall, wide and rank-deficient data."""

from functools import partial

import literal_shallow as literal
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import PLSRegression
from sklearn.svm import SVC, LinearSVC
from toy import shifted_blobs

from lrda import make_method
from lrda.numerics.shallow import coral, dip, meda, spectra, subspaces, transport
from lrda.numerics.shallow.neighbors import nearest
from lrda.numerics.shallow.steps import run
from lrda.numerics.shallow.svm import fit_pairwise_svm, fit_svm

K = 4


@pytest.fixture(params=["tall", "wide", "rank-deficient"])
def task(request):
    """Unit-length rows of overlapping classes, with fewer rows in the target."""
    n_rows, width = {"tall": (60, 10), "wide": (28, 70), "rank-deficient": (45, 7)}[request.param]
    Xs, y, Xt, _ = shifted_blobs(n_rows, width, shift=1.0, spread=0.8 * width**0.5, seed=3)
    if request.param == "rank-deficient":
        mixing = np.random.default_rng(0).normal(size=(width, 20))
        Xs, Xt = Xs @ mixing, Xt @ mixing
    return literal.unit_rows(Xs), y, literal.unit_rows(Xt[5:])


def fit(name, task, **parameters):
    Xs, y, Xt = task
    return make_method(name, preprocessing="none", **parameters).fit(Xs, y, X_target=Xt)


def assert_same_embedding(model, Xt, expected):
    """Equal up to a rotation, which no distance sees."""
    Z = run(model.steps_[:-1], Xt)
    assert np.ptp(expected @ expected.T) > 0.01
    assert_allclose(Z @ Z.T, expected @ expected.T, atol=1e-5)


@pytest.mark.parametrize("kernel", [None, "linear"])
@pytest.mark.parametrize("name", ["tca", "jda", "cdda", "dga-da", "dice"])
def test_joint_projections(task, name, kernel):
    model = fit(name, task, n_components=K, regularization=0.1, kernel=kernel)
    Z, labels = literal.joint(name, *task, K, 0.1, kernel=bool(kernel))
    assert_same_embedding(model, task[2], Z)
    assert_array_equal(model.transduction_, labels)


@pytest.mark.parametrize("scaling", ["objective", "whiten"])
@pytest.mark.parametrize("name", ["cdda", "dice"])
def test_column_scalings(task, name, scaling):
    model = fit(name, task, n_components=K, regularization=0.1, scaling=scaling)
    assert_same_embedding(model, task[2], literal.joint(name, *task, K, 0.1, scaling=scaling)[0])


@pytest.mark.parametrize("ridge", [1e-4, 1e-2, 1, 100])
def test_tca_regularization_follows_the_documented_formula(task, ridge):
    model = fit("tca", task, n_components=K, regularization=ridge)
    assert_same_embedding(model, task[2], literal.joint("tca", *task, K, ridge)[0])


@pytest.mark.parametrize("name", ["jda", "cdda", "dice", "jgsa"])
def test_lanczos_solves_large_problems_like_the_dense_solver(name):
    Xs, y, Xt, _ = shifted_blobs(240, 230, shift=1.0, spread=8)
    task = literal.unit_rows(Xs), y, literal.unit_rows(Xt)
    if name == "jgsa":
        model = fit(name, task, n_components=K, max_iter=3, scaling="unit")
        Z, _ = literal.jgsa(*task, K, n_passes=3)
    else:
        model = fit(name, task, n_components=K, regularization=0.1, max_iter=3)
        Z, _ = literal.joint(name, *task, K, 0.1, n_passes=3)
    assert_same_embedding(model, task[2], Z)


@pytest.mark.parametrize("name", ["jda", "cdda", "dice"])
def test_empty_pseudo_classes_are_skipped(name):
    Xs, y, Xt, y_target = shifted_blobs(60, 10, n_classes=4, shift=0.3)
    task = literal.unit_rows(Xs), y, literal.unit_rows(Xt[y_target < 2])
    model = fit(name, task, n_components=K, regularization=1.0)
    assert len(set(model.transduction_)) < 4
    assert_same_embedding(model, task[2], literal.joint(name, *task, K, 1.0)[0])


@pytest.mark.parametrize(("name", "weight"), [("dice", "compactness"), ("cdda", "repulsion")])
def test_without_their_own_term_they_are_jda(task, name, weight):
    shared = {"n_components": K, "regularization": 0.1}
    expected = fit("jda", task, **shared).transduction_proba_
    assert_allclose(
        fit(name, task, **shared, **{weight: 0}).transduction_proba_, expected, atol=1e-7
    )


def test_jgsa(task):
    weights = {"coupling": 0.5, "variance_weight": 2, "scatter_weight": 0.3}
    model = fit("jgsa", task, n_components=K, scaling="unit", **weights)
    Z, labels = literal.jgsa(*task, K, 0.5, 2, 0.3)
    assert_same_embedding(model, task[2], Z)
    assert_array_equal(model.transduction_, labels)


def test_gfk_is_the_integral_along_the_geodesic(task):
    Xs, _, Xt = task
    flow = fit("gfk", task, n_components=3, basis="pca").steps_[0].matrix
    expected = literal.geodesic_kernel(literal.pca_axes(Xs, 3), literal.pca_axes(Xt, 3))
    assert_allclose(flow @ flow.T, expected, atol=1e-8)


def test_gfk_of_identical_domains_is_their_projector(task):
    axes = literal.pca_axes(task[0], 3)
    flow = subspaces.geodesic_map(axes, axes)
    assert_allclose(flow @ flow.T, axes @ axes.T, atol=1e-8)


def test_pls_basis_spans_the_weights_of_scikit_learn(task):
    """For one response, SIMPLS and NIPALS span the same space."""
    Xs, y, _ = task
    response = 1.0 * (y[:, None] == 0)
    basis = subspaces.pls_basis(Xs, response, 3)
    weights = PLSRegression(3, scale=False).fit(Xs, response).x_weights_
    assert_allclose(basis @ basis.T, weights @ weights.T, atol=1e-7)


def test_subspaces_agree_until_the_domains_vary_in_different_directions():
    rng = np.random.default_rng(0)
    scales = np.array([[9, 7, 5, 3, 0.1, 1], [9, 7, 5, 0.1, 3, 0.5]])
    source, target = (rng.normal(size=(3000, 6)) * scale for scale in scales)
    target[:, 5] += 8
    assert subspaces.agreeing_dimension(source, target) == 4


def test_sa(task):
    Xs, _, Xt = task
    Zs, Zt = literal.sa(Xs, Xt, K)
    model = fit("sa", task, n_components=K, classifier="1nn")
    assert_same_embedding(model, Xt, Zt)
    assert_allclose(cdist(model.steps_[-1].points, model.steps_[0](Xt)), cdist(Zs, Zt), atol=1e-8)


@pytest.mark.parametrize("largest", [1.5, 30, 900, 1e4])
def test_the_inverse_root_of_a_large_float32_matrix(largest):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(300, 300))).Q
    values = 1 + (largest - 1) * np.geomspace(1, 1e-30, 300)
    found = coral.inverse_root((axes * values @ axes.T).astype(np.float32))
    tolerance = 5e-4 if largest < 1e3 else 1e-2  # beyond that, float32's own rounding
    scaled = axes * values**0.25
    assert_allclose(scaled.T @ found @ scaled, np.eye(300), atol=tolerance)


def test_coral(task):
    moved = fit("coral", task, regularization=0.02, classifier="1nn").steps_[-1].points
    assert_allclose(moved, literal.coral(task[0], task[2], 0.02), atol=1e-8)
    assert np.abs(moved - task[0]).max() > 0.05


@pytest.mark.parametrize("threshold", [1.0, 0.4])
def test_ati(task, threshold):
    moved = fit("ati", task, outlier_threshold=threshold, classifier="1nn").steps_[-1].points
    assert_allclose(moved, literal.ati(*task, threshold), atol=1e-8)
    assert np.abs(moved - task[0]).max() > 0.05


def test_ati_does_not_invert_what_centring_left_of_the_mean():
    X, y, X_target, truth = shifted_blobs(60, 200, 6, shift=0, spread=4)
    X, X_target = (literal.unit_rows(rows - rows.mean(axis=0)) for rows in (X, X_target))
    # The target lacks most rows of a class, so the same mix of its means does not vanish.
    kept = (truth > 0) | (np.arange(60) < 15)
    model = fit("ati", (X, y, X_target[kept]), classifier="1nn")
    assert np.linalg.norm(model.steps_[-1].points, axis=1).max() < 1.3


def test_dip_value_gradient_and_descent(task):
    Xs, _, Xt = task
    rng = np.random.default_rng(0)
    penalty = np.cov(Xs.T)
    W = np.linalg.qr(rng.normal(size=(Xs.shape[1], K))).Q
    objective = dip.invariance_objective(Xs, Xt, 0.7, penalty)

    def value(W):
        return literal.dip_value(Xs, Xt, W, 0.7, penalty)

    nudge = 1e-6 * rng.normal(size=W.shape)
    assert objective(W)[0] == pytest.approx(value(W))
    assert np.sum(objective(W)[1] * nudge) == pytest.approx(
        (value(W + nudge) - value(W - nudge)) / 2, rel=1e-5
    )
    path = [dip.descend(objective, W, range(n_steps)) for n_steps in range(6)]
    assert np.all(np.diff([value(W) for W in path]) < 0)
    assert_allclose(path[-1].T @ path[-1], np.eye(K), atol=1e-10)


def test_dip_drops_the_direction_in_which_the_domains_differ():
    Xs, y, Xt, _ = shifted_blobs(90, 4, shift=0)
    Xt[:, 0] += 6
    model = fit("dip", (Xs, y, Xt), n_components=3, compactness=0, max_iter=50)
    assert np.linalg.norm(model.steps_[0].matrix[0]) < 0.15


def test_otgl_reaches_the_optimum_at_least_as_well_as_the_authors_solver(task):
    from ot import da, unif

    Xs, y, Xt = task
    order = np.argsort(y, kind="stable")
    D = cdist(Xs[order], Xt, "sqeuclidean")
    problem = D / D.max(), y[order], 0.1, 0.2
    ours = transport.group_lasso_plan(problem[0], np.bincount(y), 0.1, 0.2, range(30))
    theirs = da.sinkhorn_l1l2_gl(unif(len(Xs)), y[order], unif(len(Xt)), problem[0], 0.1, eta=0.2)
    optimum = literal.otgl_plan(*problem)
    value = literal.otgl_value(ours, *problem)
    assert value <= literal.otgl_value(theirs, *problem) + 1e-4
    assert value == pytest.approx(literal.otgl_value(optimum, *problem), abs=2e-4)
    model = fit("otgl", task, entropy=0.1, group_weight=0.2, max_iter=30)
    assert_allclose(model.steps_[-1].points, len(Xs) * optimum @ Xt, atol=0.03)


def test_otgl_nears_the_exact_plan_at_an_entropy_whose_kernel_underflows(task):
    Xs, y, Xt = task
    cost = transport.ground_cost(Xs, Xt)
    plan = transport.group_lasso_plan(cost + 1, np.bincount(y), 1e-3, 0.0, range(5))
    cheapest = np.vdot(transport.exact_plan(cost).plan, cost)
    assert np.vdot(plan, cost) == pytest.approx(cheapest, rel=0.05)


def test_jdot(task, monkeypatch):
    # An exact plan jumps at the least change of its costs, so both sides solve the SVM exactly.
    monkeypatch.setattr("lrda.estimators.shallow.jdot.fit_svm", partial(fit_svm, tolerance=1e-9))
    model = fit("jdot", task, alpha=3, cost=0.5, tol=0)
    assert_allclose(model.steps_[0](task[2]), literal.jdot(*task, 3, 0.5), atol=1e-4)


def test_meda(task):
    def share_of(Zs, Zt, pseudo):
        return meda.conditional_share(Zs, task[1], Zt, pseudo, meda.domain_distance(Zs, Zt))

    scores = run(fit("meda", task, n_components=3).steps_[:-1], task[2])
    assert_allclose(scores, literal.meda(*task, 3, share_of), atol=1e-5)


def test_meda_weighs_the_classes_when_only_they_differ():
    X = np.random.default_rng(0).normal(size=(200, 2)) * 0.1 + np.tile([[3, 0], [-3, 0]], (100, 1))
    y = np.tile([0, 1], 100)
    assert meda.conditional_share(X, y, X, 1 - y, meda.domain_distance(X, X)) == 1
    assert meda.conditional_share(X, y, X + 9, y, meda.domain_distance(X, X + 9)) == 0.5


def test_spl(task):
    scores = run(fit("spl", task, n_principal=6, n_components=K).steps_[:-1], task[2])
    assert_allclose(scores, literal.spl(*task, 6, K), atol=1e-7)


def test_svm_is_liblinears_model(task):
    Xs, y, Xt = task
    expected = LinearSVC(C=2, dual=False, tol=1e-10).fit(Xs, y).decision_function(Xt)
    assert_allclose(fit_svm(Xs, np.eye(3)[y], 2, tolerance=1e-9)(Xt), expected, atol=1e-6)
    assert_allclose(fit("svm", task, cost=2).steps_[0](Xt), expected, atol=0.03)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_pairwise_svm_is_libsvms_model(n_classes):
    Xs, y, Xt, _ = shifted_blobs(100, 6, n_classes, shift=0.3)
    reference = SVC(kernel="linear", C=0.3, decision_function_shape="ovo").fit(Xs, y)
    vote = fit_pairwise_svm(Xs, y, 0.3)
    margins = np.abs(reference.decision_function(Xt))
    assert_allclose(np.abs(vote.duels(Xt)).squeeze(), margins, atol=1e-2)
    votes = np.round(reference.set_params(decision_function_shape="ovr").decision_function(Xt))
    untied = np.ones(100, bool) if n_classes == 2 else votes.max(axis=1) == n_classes - 1
    assert untied.sum() > 90
    assert_array_equal(vote(Xt).argmax(axis=1)[untied], reference.predict(Xt)[untied])


def test_nearest_neighbor(task):
    assert_array_equal(fit("1nn", task).transduction_, literal.one_nn(*task))


@pytest.mark.parametrize("width", [3, 40])
def test_neighbours_of_rows_far_from_the_origin_in_float32(width):
    rng = np.random.default_rng(0)
    queries, points = (rng.normal(1000, size=(n, width)).astype(np.float32) for n in (700, 900))
    distances, _ = nearest(queries, points, 3)
    expected = np.sort(cdist(queries, points, "sqeuclidean"), axis=1)[:, :3]
    assert_allclose(distances, expected, rtol=1e-4)


def test_kernel_features_on_all_rows_give_the_kernel(task):
    Xs, _, _ = task
    features = spectra.fit_kernel_features(Xs, 0.5, len(Xs), seed=0)(Xs)
    assert_allclose(features @ features.T, np.exp(-cdist(Xs, Xs, "sqeuclidean") / 2), atol=1e-8)
