"""For each method, what its paper's formulas imply."""

import copy
import math

import numpy as np
import pytest
import torch
from deep_runs import short, started
from torch.nn import functional
from toy import shifted_blobs

from lrda.estimators.deep import ddc, gsda, gvb_gd, jan, loop, rtn, sfda, srdc, wdan
from lrda.estimators.deep.discrepancy import (
    contrastive_discrepancy,
    mmd,
    multi_kernel,
    squared_distances,
)
from lrda.estimators.deep.losses import domain_loss, ramp
from lrda.estimators.deep.network import Outputs
from lrda.estimators.deep.norms import DomainNorm
from lrda.estimators.deep.run import Batch

TASK = shifted_blobs()


def exact(values):
    return torch.tensor(values, dtype=torch.float64)


def random_rows(*shape):
    return exact(np.random.default_rng(shape).normal(size=shape))


def batch_of_eight():
    x = torch.from_numpy(np.vstack([TASK.X_source[:4], TASK.X_target[:4]])).float()
    return Batch(x, torch.from_numpy(TASK.y_source[:4]), np.arange(4), np.arange(4))


def snapshot(module):
    return copy.deepcopy(module.state_dict())


def unchanged(module, before):
    return all(torch.equal(value, before[name]) for name, value in module.state_dict().items())


def train(run, stages):
    with run.hardware.seeded(0):
        loop.train(run, stages, 2, 0, None)


def test_ddc():
    assert ddc.mean_distance(exact([[0, 0], [2, 0]]), exact([[1, 3], [1, 5]])) == 16


def test_dan_ignores_the_scale_of_its_layers():
    model = short("dan")
    run, _ = started(model, TASK)
    z, logits = random_rows(8, 5), random_rows(8, 3)
    first, *others = (
        model._adaptation_loss(run, batch_of_eight(), Outputs(z, c * z, c * logits, 4))
        for c in (1, -7, 0.1)
    )
    assert abs(first) > 1e-3
    np.testing.assert_allclose(others, first)


def test_dann_reverses_the_gradient_of_the_features_only():
    model = short("dann", weight=1)
    run, _ = started(model, TASK)
    run.progress = 0.1
    judge = run.helpers["discriminator"].double().eval()
    z = random_rows(8, run.network.width).requires_grad_()
    inputs = [z, *judge.parameters()]
    loss = model._adaptation_loss(run, batch_of_eight(), Outputs(z, z, z, 4))
    on_z, *on_judge = torch.autograd.grad(loss, inputs)
    plain_on_z, *plain_on_judge = torch.autograd.grad(domain_loss(judge(z), 4), inputs)
    assert on_z.abs().max() > 1e-5
    torch.testing.assert_close(on_z, -ramp(0.1) * plain_on_z)
    torch.testing.assert_close(on_judge, plain_on_judge)


def test_drcn_updates_head_and_decoder_in_turn():
    run, (stage,) = started(short("drcn"), TASK)
    parts = [run.network.projection, run.network.head, run.helpers["decoder"]]
    changes = []
    for loss, optimiser in zip(stage.losses(run, batch_of_eight()), stage.optimisers, strict=True):
        before = [snapshot(part) for part in parts]
        run.hardware.update(loss, optimiser)
        changes.append([not unchanged(*pair) for pair in zip(parts, before, strict=True)])
    assert changes == [[True, True, False], [True, False, True]]


def test_rtn_shortcut_matches_explicit_products():
    z, logits = random_rows(6, 4), random_rows(6, 3)
    products = torch.einsum("ni,nj->nij", z, logits).flatten(1)
    expected = (products[:, None] - products).square().sum(dim=2)
    torch.testing.assert_close(rtn.outer_product_distances(z, logits), expected)


def test_rtn_residual_serves_the_source_only():
    run, (stage,) = started(short("rtn"), TASK)
    predictions, loss = run.evaluate(run.target).logits, next(stage.losses(run, batch_of_eight()))
    run.helpers["residual"][2].bias.data[0] += 3
    assert torch.equal(run.evaluate(run.target).logits, predictions)
    assert abs(next(stage.losses(run, batch_of_eight())) - loss) > 0.1


def test_wdan_weights_cancel_unequal_class_shares():
    source, target = torch.tensor([0, 0, 0, 1]), torch.tensor([0, 1, 1, 1])
    weights = wdan.class_weights(source, target, 2)
    np.testing.assert_allclose(weights, [1 / 3, 3])
    kernel = multi_kernel(squared_distances(torch.cat([source, target]).double()[:, None]))
    assert mmd(kernel, 4, wdan.row_weights(weights, source)) == pytest.approx(0, abs=1e-9)
    assert mmd(kernel, 4) > 1


def test_wdan_weighs_equally_a_batch_of_absent_classes():
    assert wdan.row_weights(exact([0, 2]), torch.tensor([0, 0])).tolist() == [0.5, 0.5]


def test_jan():
    kernel = jan.joint_kernel(exact([[0], [3]]), exact([[1, 0], [0, 1]]))
    assert mmd(kernel, 1) == pytest.approx(8.8403, abs=1e-4)
    z = random_rows(6, 4)
    same = exact([[0.3, 0.7]] * 6)
    torch.testing.assert_close(jan.joint_kernel(z, same), multi_kernel(squared_distances(z)))


@pytest.mark.parametrize("name", ["adda", "sfda"])
def test_without_the_second_stage_it_is_source_only(name):
    found, expected = (
        model.fit(TASK.X_source, TASK.y_source, X_target=TASK.X_target).transduction_proba_
        for model in (short(name, adaptation_steps=0), short("source-only"))
    )
    np.testing.assert_array_equal(found, expected)


def test_adda_freezes_the_source_encoder_and_the_head():
    run, stages = started(short("adda"), TASK)
    train(run, stages[:1])
    network, head = snapshot(run.network), snapshot(run.network.head)
    projection = snapshot(run.network.projection)
    train(run, stages)
    assert unchanged(run.helpers["source_network"], network)
    assert unchanged(run.network.head, head)
    assert not unchanged(run.network.projection, projection)


def mixed(x, n_source, alpha, eps=1e-5):
    norm = DomainNorm(x.shape[1], mixing=True, eps=eps).double()
    norm.n_source = n_source
    norm.alpha.data.fill_(alpha)
    return norm(x)


def test_autodial_layer():
    found = mixed(exact([[0], [2], [4], [6]]), 2, 0.75, eps=0)
    torch.testing.assert_close(found, exact([[-1], [0], [0], [1]]))


@pytest.mark.parametrize("shape", [(8, 3), (8, 3, 2, 2)])
def test_autodial_runs_from_separate_to_joint_normalisation(shape):
    x = random_rows(*shape)
    apart, joint = (
        torch.cat([functional.batch_norm(part, None, None, training=True) for part in x.chunk(n)])
        for n in (2, 1)
    )
    torch.testing.assert_close(mixed(x, 4, 1), apart)
    torch.testing.assert_close(mixed(x, 4, 0.5), joint)


def test_autodial_learns_each_share_within_its_bounds():
    model = short("autodial", learning_rate=1).fit(*TASK[:2], X_target=TASK.X_target)
    shares = [value for name, value in model.weights_.items() if name.endswith("alpha")]
    assert len(shares) == 3
    assert 0.5 <= min(shares) < 1
    assert max(shares) <= 1


def test_can_discrepancy():
    points = exact([[0], [5]])
    assert contrastive_discrepancy(points, points, 1, 2) == pytest.approx(-6.18628, abs=1e-5)
    assert contrastive_discrepancy(points, points.flip(0), 1, 2) == pytest.approx(6.18628, abs=1e-5)


def test_can_names_its_clusters_after_the_source_classes():
    run, stages = started(short("can", n_steps=30), TASK)
    train(run, stages)
    np.testing.assert_array_equal(run.memory["labels"], TASK.y_target)


def test_sfda_stand_in():
    torch.testing.assert_close(
        sfda.stand_in_means(exact([[3, 4]]), exact([[0, 10]])), exact([[6, 8]])
    )


def test_sfda_adapts_without_the_source_and_keeps_the_head():
    run, stages = started(short("sfda"), TASK)
    train(run, stages[:1])
    head, projection = snapshot(run.network.head), snapshot(run.network.projection)
    run.source, run.y_source = None, run.y_source[:0]
    train(run, stages)
    assert unchanged(run.network.head, head)
    assert not unchanged(run.network.projection, projection)


def test_gvb_weights_sum_to_one_in_each_domain():
    loss = gvb_gd.weighted_domain_loss(torch.zeros(7).double(), 3 * random_rows(7, 4), 2)
    assert loss == pytest.approx(math.log(2))


def test_gvb_bridge_is_part_of_the_prediction():
    model = short("gvb-gd").fit(*TASK[:2], X_target=TASK.X_target)
    model.weights_["head.bridge.bias"][1] = -100
    assert set(model.predict(TASK.X_target)) == {1}


def gsda_problem():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        hierarchy = gsda.Hierarchy(4, 11, 6).double()
    return hierarchy, random_rows(8, 4).requires_grad_(), random_rows(11, 8).softmax(dim=0)


def gsda_errors(hierarchy, number, z):
    """The error of one discriminator on each row, written out."""
    hidden = (z @ hierarchy.hidden_weight[number].T + hierarchy.hidden_bias[number, :, 0]).relu()
    logits = hidden @ hierarchy.output_weight[number, :, 0] + hierarchy.output_bias[number]
    return -torch.cat([logits[:3].sigmoid(), 1 - logits[3:].sigmoid()]).log()


def test_gsda_with_equal_discriminators():
    hierarchy, z, shares = gsda_problem()
    for parameter in hierarchy.parameters():
        parameter.data[:] = parameter.data[0].clone()
    adversarial, synchronisation = hierarchy(z, z, shares, 3)
    torch.testing.assert_close(adversarial, 3 * gsda_errors(hierarchy, 0, z).mean())
    assert synchronisation.item() == pytest.approx(0, abs=1e-12)


def test_gsda_closed_form_matches_double_backward():
    hierarchy, z, shares = gsda_problem()
    groups = [np.flatnonzero(group) for group in hierarchy.groups]
    assert sorted(np.concatenate(groups)) == list(range(11))
    weights = [1, *(shares[group].sum(dim=0) for group in groups), *shares]
    losses = [(weight * gsda_errors(hierarchy, i, z)).mean() for i, weight in enumerate(weights)]
    sizes = torch.stack(
        [torch.autograd.grad(loss, z, create_graph=True)[0].norm(dim=1).sum() for loss in losses]
    )
    literal = (sizes[0] - sizes[1:3].sum()).abs() + sum(
        (sizes[1 + q] - sizes[3 + group].sum()).abs() / 2 for q, group in enumerate(groups)
    )
    adversarial, synchronisation = hierarchy(z, z, shares, 3)
    torch.testing.assert_close(adversarial, sum(losses))
    torch.testing.assert_close(synchronisation, literal)
    inputs = [z, *hierarchy.parameters()]
    torch.testing.assert_close(
        torch.autograd.grad(synchronisation, inputs), torch.autograd.grad(literal, inputs)
    )


def test_srdc():
    goal = srdc.auxiliary_assignment(exact([[0.8, 0.2]] * 2).log())
    torch.testing.assert_close(goal, exact([[2 / 3, 1 / 3]] * 2))
    weights = srdc.source_weights(exact([[2, 0], [0, 3], [-1, 0]]), exact([[5, 0]] * 3))
    torch.testing.assert_close(weights, exact([1, 0.5, 0]))


def test_srdc_assignment():
    centres = srdc.Centres(2, 2).double()
    centres.centres.data = exact([[0, 0], [3, 4]])
    torch.testing.assert_close(centres(exact([[3, 4]])), exact([[1 / 26, 1]]))
