"""Maximum mean discrepancy (MMD) under a sum of Gaussian kernels, and its class-wise form."""

import torch
from torch import Tensor

SMALLEST_BANDWIDTH = 1e-5


def gram_distances(gram: Tensor) -> Tensor:
    """Squared distances between all rows, from their inner products."""
    lengths = gram.diagonal()
    return (lengths[:, None] + lengths).sub(gram, alpha=2).clamp_min(0)


def squared_distances(x: Tensor) -> Tensor:
    return gram_distances(x @ x.T)


def multi_kernel(distances: Tensor, bandwidth: Tensor | None = None) -> Tensor:
    """The sum of five Gaussian kernels, of 1/4 to 4 times `bandwidth`.

    The default bandwidth is the mean squared distance between distinct rows.
    """
    if bandwidth is None:
        bandwidth = distances.sum() / (len(distances) * (len(distances) - 1))
    widths = torch.logspace(-2, 2, 5, base=2, dtype=distances.dtype, device=distances.device)
    rates = -1 / (
        widths.view(-1, *[1] * distances.ndim) * bandwidth.detach().clamp_min(SMALLEST_BANDWIDTH)
    )
    return (distances * rates).exp().sum(dim=0)


def mmd(kernel: Tensor, n_source: int, source_weights: Tensor | None = None) -> Tensor:
    """Biased MMD² from the kernel matrix of a batch. `source_weights` sum to 1."""
    signed = kernel.new_full((len(kernel),), -1 / (len(kernel) - n_source))
    signed[:n_source] = 1 / n_source if source_weights is None else source_weights
    return signed @ kernel @ signed


def unbiased_mmd(kernel: Tensor, n_source: int) -> Tensor:
    """MMD² without each row's similarity to itself. It can be negative."""
    n_target = len(kernel) - n_source
    weights = torch.full_like(kernel, -1 / (n_source * n_target))
    weights[:n_source, :n_source] = 1 / (n_source * (n_source - 1))
    weights[n_source:, n_source:] = 1 / (n_target * (n_target - 1))
    return (kernel * weights.fill_diagonal_(0)).sum()


def contrastive_discrepancy(
    source: Tensor, target: Tensor, per_class: int, n_classes: int
) -> Tensor:
    """Contrastive domain discrepancy (CDD): MMD² within classes minus MMD² between classes.

    `source` and `target` hold `per_class` consecutive rows of each sampled class, in one order.
    Each pair of classes has its own bandwidth. As in CAN's code, the sums are divided by counts
    of all `n_classes`, not of the sampled ones.
    """
    n_sampled = len(source) // per_class
    blocks = squared_distances(torch.cat([source, target])).view(
        2, n_sampled, per_class, 2, n_sampled, per_class
    )
    # (domain, domain, class, class, pair of rows)
    blocks = blocks.permute(0, 3, 1, 4, 2, 5).flatten(4)
    between = blocks[0, 1]
    in_source = blocks[0, 0].diagonal().T[:, None].expand_as(between)
    in_target = blocks[1, 1].diagonal().T[None].expand_as(between)
    distances = torch.stack([in_source, in_target, between])
    counts = distances.new_tensor([1, 1, 2]).view(3, 1, 1, 1)
    n_pairs = 2 * per_class * (2 * per_class - 1)
    bandwidths = (distances.detach() * counts).sum(dim=(0, 3), keepdim=True) / n_pairs
    means = multi_kernel(distances, bandwidths).mean(dim=3)
    discrepancies = means[0] + means[1] - 2 * means[2]
    within = discrepancies.trace()
    return within / n_classes - (discrepancies.sum() - within) / (n_classes * (n_classes - 1))
