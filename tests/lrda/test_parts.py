"""The stages that both kinds of data share, each against a known answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.linalg import expm
from scipy.spatial import KDTree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from toy import shifted_blobs

from lrda import LRDA
from lrda.estimators.lrda_parameters import resolve_settings
from lrda.numerics.arrays import one_hot
from lrda.numerics.lrda import vote
from lrda.numerics.lrda.directions.rotation import fit_rotation
from lrda.numerics.lrda.kind import are_directions
from lrda.numerics.lrda.settings import DomainRows
from lrda.numerics.lrda.shared.margins import fit_margins
from lrda.numerics.lrda.shared.subspace import Eigenbasis, solve_subspace
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.lrda.sources import choose_sources
from lrda.numerics.lrda.trust import Evidence, Trust
from lrda.numerics.moments import moments_of
from lrda.numerics.neighbours import nearest, purity_of, tapered

WIDE = shifted_blobs(300, 200, 3, shift=0.3, spread=3)


def is_directions(X=WIDE.X_source, X_target=WIDE.X_target, y=WIDE.y_source):
    return are_directions(DomainRows(X, y), X_target, y.max() + 1)


def test_many_columns_of_one_unit_are_directions():
    assert is_directions()
    assert is_directions(*(sparse.csr_array(np.tile(X, 3)) for X in WIDE[::2]))


@pytest.mark.parametrize(
    "change",
    [
        lambda X, T: (X[:, :20], T[:, :20]),
        lambda X, T: (X * np.geomspace(1, 1e3, 200), T * np.geomspace(1, 1e3, 200)),
        lambda X, T: (X, T + 20),
        lambda X, T: (X, np.where(np.arange(200) == 5, 1e4, T)),
        lambda X, T: (X, np.where(T > 9, np.nan, T)),
        lambda X, T: (np.c_[WIDE.y_source * 4, np.random.default_rng(0).permutation(X[:, 1:])], T),
    ],
    ids=["few", "units", "origins", "one huge column", "gaps", "one telling column"],
)
def test_anything_else_is_a_table(change):
    assert not is_directions(*change(WIDE.X_source, WIDE.X_target))


def test_a_source_is_left_out_if_its_classes_lie_otherwise():
    X, y, X_target, _ = shifted_blobs(300, 12, 4, shift=0)
    sources = [DomainRows(X + 9, y), DomainRows(X[:100], y[:100]), DomainRows(X[:80], 3 - y[:80])]
    assert choose_sources(sources, X_target, 4).used == [0, 1]


def test_the_rotation_undoes_a_known_turn():
    rng = np.random.default_rng(0)
    rows, skew = rng.normal(size=(400, 8)).astype(np.float32), rng.normal(size=(8, 8))
    turn = expm(0.06 * (skew - skew.T)).astype(np.float32)
    assert np.abs(turn - np.eye(8)).max() > 0.1
    assert_allclose(fit_rotation(rows, rows @ turn, purity=1), turn, atol=0.01)


def test_the_subspace_of_the_source_alone_spans_that_of_discriminant_analysis():
    X, y, _, _ = shifted_blobs(3000, 6, 3, spread=2)
    source = moments_of(X, one_hot(y, 3))
    basis = Eigenbasis(source, 0 * source.gram, np.zeros(6), 0)
    settings = resolve_settings(LRDA().get_params(), np.arange(3), np.ones(3))
    turned = basis.turned(source)
    axes = basis.restored(solve_subspace(basis, turned, turned * 0, 1e-9, settings)).axes
    expected = LinearDiscriminantAnalysis().fit(X, y).scalings_
    assert_allclose(axes @ np.linalg.lstsq(axes, expected)[0], expected, atol=1e-3)


def test_moments_less_an_offset_are_those_of_the_moved_rows():
    X, y, X_target, _ = shifted_blobs(50, 6)
    offset, labels = X_target.mean(axis=0), one_hot(y, 3)
    found, expected = moments_of(X, labels).less(offset), moments_of(X - offset, labels)
    assert_allclose(found.gram, expected.gram, rtol=1e-4, atol=1e-2)
    assert_allclose(found.sums, expected.sums, rtol=1e-4, atol=1e-2)


def test_a_word_of_the_target_alone_counts_as_those_that_it_occurs_with():
    rng, y = np.random.default_rng(0), np.arange(600) % 2

    def documents(telling):
        """Column pairs: the first word of a pair speaks for class 0, the second for class 1."""
        rates = np.full((600, 200), 0.1)
        rates[:, 160:] = 0
        for first in telling:
            rates[np.arange(600), first + y] = 0.35
        return rng.poisson(rates)

    shared, own = range(0, 20, 2), range(160, 200, 2)
    model = LRDA(view="unit", kernel_weight=0)
    model.fit(documents(shared), y, X_target=documents([*shared, *own]))
    assert model.score(documents(own), y) > 0.9


def test_rows_near_another_class_weigh_more_and_each_class_keeps_its_total():
    rows = np.array([[-3], [-2], [-2], [-0.1], [0.1], [2], [3]], np.float32)
    task = Task(rows, np.array([0, 0, 0, 0, 1, 1, 1]), rows, np.full(7, -1), 2)
    weighted = fit_margins(task).weighted(rows, task.memberships)
    assert_allclose(weighted.sum(axis=0), [4, 3], rtol=1e-5)
    weights = weighted.sum(axis=1)
    assert weights[3] > 2 * weights[:3].max()
    assert weights[4] > 2 * weights[5:].max()


def test_a_vote_is_the_softmax_of_its_signs_until_labels_speak(monkeypatch):
    monkeypatch.setitem(vote.WEIGHTS, "test", {"first": np.log(3), "last": -9})
    monkeypatch.setattr(vote, "_NEGLIGIBLE", 1e-3)
    voters = [np.tile(row, (40, 1)) for row in ([0.9, 0.1], [0.2, 0.8], [0.5, 0.5])]
    ballot = vote.Ballot("test", voters, {"first": [1, 0, 0], "last": [0, 0, 1]})
    assert_allclose(ballot.weights(), [0.75, 0.25, 0], atol=1e-3)
    assert ballot.weights()[2] == 0
    assert_allclose(ballot.result(ballot.weights())[0], [0.725, 0.275], atol=1e-3)
    assert_allclose(ballot.weights(np.ones(40, int)), [0, 1, 0])


@pytest.mark.parametrize("view", ["unit", "table-log"])
def test_every_sign_has_a_fitted_weight(view, monkeypatch):
    asked, weighted = {}, vote.weighted_signs

    def noting(name, signs):
        asked[name] = set(signs)
        return weighted(name, signs)

    monkeypatch.setattr(vote, "weighted_signs", noting)
    monkeypatch.setattr("lrda.numerics.lrda.trust.weighted_signs", noting)
    LRDA(view=view).fit(*WIDE[:2], X_target=WIDE.X_target)
    assert len(asked) >= 4
    for name, signs in asked.items():
        assert signs <= set(vote.WEIGHTS[name])


def test_trust_sets_the_best_class_to_its_chance_and_keeps_the_ranks():
    labels = np.array([[0.7, 0.2, 0.1], [0.01, 0.04, 0.95]])
    trust = Trust(np.array([0, 0, 0, 1.0]), -np.log(2), (0.5, 0.25), 0.9, np.zeros(3), (0, 0, 0))
    proba = trust.calibrated(Evidence(labels, labels, labels, None))
    assert_allclose(proba.max(axis=1), [7 / 13, 19 / 21])
    assert_array_equal(proba.argsort(axis=1), labels.argsort(axis=1))
    assert_allclose(trust.accuracy_range(0.8, 10**9), [0.6, 0.9], atol=1e-6)


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize(("n_references", "k"), [(50, 5), (5003, 11)])
def test_neighbours_are_those_of_a_tree(library, n_references, k):
    place = pytest.importorskip(library).asarray
    rows = np.random.default_rng(0).normal(size=(n_references + 200, 6))
    found = nearest(place(rows[:200]), place(rows[200:]), k)
    distances, index = KDTree(rows[200:]).query(rows[:200], k)
    assert_array_equal(found.index, index)
    assert_allclose(found.squared_distance, distances**2)


def test_neighbours_that_nearly_tie_share_the_last_place():
    weights = tapered(np.array([[1, 2, 3], [1, 2, 2 + 1e-7]]), 2)
    assert_allclose(weights, [[1, 1, 0], [1, 0.5, 0.5]], atol=1e-5)


def test_repeats_do_not_make_classes_pure():
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.arange(1500) % 150)
    rows = rng.normal(size=(150, 50))[subjects] + 0.2 * rng.normal(size=(1500, 50))
    assert purity_of(rows, subjects % 2) > 0.99
    assert purity_of(rows, subjects % 2, without_repeats=True) < 0.2
