"""Known answers for the parts that the methods share."""

import math

import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans
from timm.layers import BatchNormAct2d
from torch import nn

from lrda.estimators.deep import discrepancy, losses, sampling
from lrda.estimators.deep.clustering import k_means, spherical_k_means
from lrda.estimators.deep.norms import split_batch_norms


def random_rows(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def kernel_of(*parts):
    return discrepancy.multi_kernel(discrepancy.squared_distances(torch.cat(parts)))


def literal_mmd(source, target, unbiased=False):
    source, target = source.numpy(), target.numpy()
    pooled = [*source, *target]
    bandwidth = np.mean([np.sum((a - b) ** 2) for i, a in enumerate(pooled) for b in pooled[:i]])

    def mean_kernel(first, second):
        return np.mean(
            [
                sum(math.exp(-np.sum((a - b) ** 2) / (2.0**m * bandwidth)) for m in range(-2, 3))
                for i, a in enumerate(first)
                for j, b in enumerate(second)
                if not (unbiased and first is second and i == j)
            ]
        )

    return (
        mean_kernel(source, source) + mean_kernel(target, target) - 2 * mean_kernel(source, target)
    )


def test_schedules():
    assert losses.rate_factor(0) == 1
    assert losses.rate_factor(1) == pytest.approx(0.16556, abs=1e-5)
    assert losses.ramp(0) == 0
    assert losses.ramp(0.1) == pytest.approx(0.46212, abs=1e-5)


def test_reversal_touches_only_its_own_branch():
    x = random_rows(3, 2).requires_grad_()
    reversed_x = losses.reverse_gradient(x, 0.3)
    assert torch.equal(reversed_x, x)
    (reversed_x.sum() + 2 * x.sum()).backward()
    np.testing.assert_allclose(x.grad, 2 - 0.3)


def test_domain_loss():
    assert losses.domain_loss(torch.zeros(7, 1), 2) == pytest.approx(math.log(2))
    assert losses.domain_loss(torch.tensor([50.0, -50, -50]), 1) == pytest.approx(0, abs=1e-9)
    assert losses.domain_loss(torch.tensor([0.0, -50, -50]), 1) == pytest.approx(math.log(2) / 2)


def test_entropy_is_finite_for_certain_rows():
    entropies = losses.entropy(torch.tensor([[0.0, 0.0], [1e4, -1e4]]))
    np.testing.assert_allclose(entropies, [math.log(2), 0], atol=1e-7)


@pytest.mark.parametrize("distance", [0.1, 1, 1000])
def test_mmd_of_two_points(distance):
    points = torch.tensor([[0.0], [distance]], dtype=torch.float64)
    assert discrepancy.mmd(kernel_of(points), 1) == pytest.approx(6.18628, abs=1e-5)


def test_mmd_of_equal_sets_is_zero():
    for rows in (random_rows(5, 3), torch.ones(5, 3).double()):
        assert discrepancy.mmd(kernel_of(rows, rows), 5) == pytest.approx(0, abs=1e-12)


def test_mmd_matches_its_definition():
    source, target = random_rows(4, 3), random_rows(6, 3, seed=1) + 1
    kernel = kernel_of(source, target)
    assert discrepancy.mmd(kernel, 4) == pytest.approx(literal_mmd(source, target))
    assert discrepancy.unbiased_mmd(kernel, 4) == pytest.approx(literal_mmd(source, target, True))


@pytest.mark.parametrize("n_sampled", [1, 4])
def test_contrastive_discrepancy_matches_its_definition(n_sampled):
    source, target = random_rows(n_sampled, 3, 5), random_rows(n_sampled, 3, 5, seed=1)
    expected = sum(
        literal_mmd(source[c], target[other]) / (7 if c == other else -7 * 6)
        for c in range(n_sampled)
        for other in range(n_sampled)
    )
    found = discrepancy.contrastive_discrepancy(source.flatten(0, 1), target.flatten(0, 1), 3, 7)
    assert found == pytest.approx(expected)


def test_spherical_k_means_ignores_length_and_keeps_an_empty_centre():
    rows = torch.tensor([[1.0, 0.1], [90, -9], [0.1, 1], [-5, 50]])
    clusters = spherical_k_means(rows, torch.tensor([[2.0, 1], [1, 2], [-3, -4]]))
    assert clusters.labels.tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(clusters.centres, [[1, 0], [0, 1], [-0.6, -0.8]], atol=1e-6)
    np.testing.assert_allclose(clusters.distances, (1 - 1.01**-0.5) / 2, atol=1e-6)


def test_k_means_agrees_with_scikit_learn():
    rows = random_rows(60, 4)
    _, centres = k_means(rows, rows[:3], 5)
    reference = KMeans(3, init=rows[:3].numpy(), max_iter=5, tol=0).fit(rows.numpy())
    np.testing.assert_allclose(centres, reference.cluster_centers_)


@pytest.mark.parametrize("n_rows", [1, 5, 24, 1000])
def test_batches_are_full_and_use_rows_evenly(n_rows):
    batches = sampling.shuffled_batches(np.random.default_rng(0), n_rows, 6, 8)
    assert batches.shape == (6, 8)
    assert np.ptp(np.bincount(batches.ravel(), minlength=n_rows)) <= 1


def test_class_aware_batches():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([sampling.DROPPED, 0, 1, 3, 4], [9, 3, 2, 8, 5]))
    classes = sampling.sample_classes(rng, sampling.classes_with(labels, 3), 30, 2)
    rows = sampling.rows_of_classes(rng, labels, classes)
    assert set(classes.ravel()) == {0, 3, 4}
    np.testing.assert_array_equal(labels[rows], classes.repeat(3, axis=1))
    assert all(len(set(step)) == 6 for step in rows)


@pytest.mark.parametrize("mixing", [False, True])
def test_split_norms_keep_pretrained_values_and_activation(mixing):
    module = nn.Sequential(nn.Sequential(BatchNormAct2d(3))).double().eval()
    for seed, tensor in enumerate(list(module.state_dict().values())[:4]):
        tensor.copy_(random_rows(3, seed=seed).abs())
    x = random_rows(6, 3, 2, 2)
    expected = module(x)
    (norm,) = split_batch_norms(module, mixing)
    norm.n_source = 2
    torch.testing.assert_close(module.double().eval()(x), expected, atol=1e-6, rtol=1e-6)
    assert (expected == 0).any()
