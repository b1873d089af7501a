"""Batch normalisation that keeps the statistics of the two domains apart."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MOMENTUM = 0.1
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)


class DomainNorm(nn.Module):
    """Normalises source and target rows by their own statistics, then scales and shifts both.

    With `mixing`, each domain's statistics are those of a mixture that gives it the learned
    share `alpha` and the other domain the rest (AutoDIAL).
    """

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, n_channels: int, mixing: bool = False, eps: float = 1e-5) -> None:
        super().__init__()
        self.eps = eps
        self.n_source = 0
        self.weight = nn.Parameter(torch.ones(n_channels))
        self.bias = nn.Parameter(torch.zeros(n_channels))
        self.alpha = nn.Parameter(torch.tensor(1.0)) if mixing else None
        # Row 0 is the source's, row 1 the target's.
        self.register_buffer("running_mean", torch.zeros(2, n_channels))
        self.register_buffer("running_var", torch.ones(2, n_channels))
        self.after: nn.Module = nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        parts = x.split([self.n_source, len(x) - self.n_source])
        if self.training and self.alpha is not None:
            normalised = self._by_mixed_statistics(parts, self.alpha)
        else:
            normalised = [self._by_own_statistics(part, i) for i, part in enumerate(parts)]
        return self.after(torch.cat(normalised))

    def clip_alpha(self) -> None:
        """Keep a domain's own share at a half or more."""
        if self.alpha is not None:
            self.alpha.data.clamp_(0.5, 1)

    def _by_own_statistics(self, x: Tensor, domain: int) -> Tensor:
        if not len(x):
            return x
        # `data` hides the update of one row from autograd, which has saved the other.
        mean, var = self.running_mean.data[domain], self.running_var.data[domain]
        return functional.batch_norm(
            x, mean, var, self.weight, self.bias, self.training, MOMENTUM, self.eps
        )

    def _by_mixed_statistics(self, parts: tuple[Tensor, ...], alpha: Tensor) -> list[Tensor]:
        axes = [0, *range(2, parts[0].ndim)]
        per_channel = (-1, *[1] * (parts[0].ndim - 2))
        exact = [part.to(self.weight.dtype) for part in parts]
        own_mean = torch.stack([part.mean(axes) for part in exact])
        own_var = torch.stack(
            [
                (part - mean.view(per_channel)).square().mean(axes)
                for part, mean in zip(exact, own_mean, strict=True)
            ]
        )
        mean = torch.lerp(own_mean.flip(0), own_mean, alpha)
        between = alpha * (1 - alpha) * (own_mean[0] - own_mean[1]).square()
        var = torch.lerp(own_var.flip(0), own_var, alpha) + between
        self.running_mean.lerp_(mean.detach(), MOMENTUM)
        self.running_var.lerp_(var.detach(), MOMENTUM)
        scale = self.weight * (var + self.eps).rsqrt()
        shift = self.bias - mean * scale
        return [
            torch.addcmul(shift[i].view(per_channel), part, scale[i].view(per_channel)).to(
                parts[0].dtype
            )
            for i, part in enumerate(exact)
        ]


def has_batch_norm(module: nn.Module) -> bool:
    return any(isinstance(layer, _BATCH_NORMS) for layer in module.modules())


def split_batch_norms(module: nn.Module, mixing: bool = False) -> list[DomainNorm]:
    """Replace each BatchNorm inside `module` by a `DomainNorm` that starts from its values."""
    replaced = []
    for name, child in module.named_children():
        if isinstance(child, _BATCH_NORMS):
            norm = DomainNorm(child.num_features, mixing, child.eps)
            with torch.no_grad():
                for tensor in ("weight", "bias", "running_mean", "running_var"):
                    if (values := getattr(child, tensor)) is not None:
                        getattr(norm, tensor).copy_(values)
            # timm's BatchNormAct2d holds its dropout and activation as children.
            norm.after = nn.Sequential(*child.children())
            setattr(module, name, norm)
            replaced.append(norm)
        else:
            replaced += split_batch_norms(child, mixing)
    return replaced
