"""Single steps of the method, on inputs small enough to work out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from lrda.numerics.lrda.borders import fit_borders
from lrda.numerics.lrda.problem import Problem
from lrda.numerics.lrda.survey import target_neighbours
from lrda.numerics.neighbours import nearest


def problem_of(source, y, target):
    weights, unlabelled = np.ones(len(y), np.float32), np.full(len(target), -1)
    return Problem(source, y, weights, target, unlabelled, y.max() + 1, spherical=False)


def test_rows_near_another_class_weigh_more_and_each_class_keeps_its_total():
    rows = np.array([[-3], [-2], [-2], [-0.1], [0.1], [2], [3]], np.float32)
    problem = problem_of(rows, np.array([0, 0, 0, 0, 1, 1, 1]), rows)
    weighted = fit_borders(problem).weighted(rows, problem.memberships)
    assert_allclose(weighted.sum(axis=0), [4, 3], rtol=1e-5)
    weights = weighted.sum(axis=1)
    assert weights[3] > 2 * weights[:3].max()
    assert weights[4] > 2 * weights[5:].max()


def test_a_hub_among_noisy_rows_is_chosen_less_often():
    rows = np.random.default_rng(0).normal(size=(400, 100)).astype(np.float32)
    rows[0] *= 0.75
    problem = problem_of(rows, np.arange(400) % 2, rows)
    noisy, clean = (np.sum(target_neighbours(problem, 7, purity) == 0) for purity in (0.3, 1))
    assert noisy < 0.6 * clean


@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize(("n_references", "k"), [(50, 5), (5003, 11)])
def test_neighbours_are_those_of_a_tree(library, n_references, k):
    place = pytest.importorskip(library).asarray
    rows = np.random.default_rng(0).normal(size=(n_references + 200, 6))
    found = nearest(place(rows[:200]), place(rows[200:]), k)
    distances, index = KDTree(rows[200:]).query(rows[:200], k)
    assert_array_equal(found.index, index)
    assert_allclose(found.squared_distance, distances**2)
