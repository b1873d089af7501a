"""Schedules and losses that several methods use."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def rate_factor(progress: float) -> float:
    """The share of the learning rate that is left at `progress`, from 0 to 1."""
    return (1 + 10 * progress) ** -0.75


def ramp(progress: float) -> float:
    """Rises from 0 to almost 1, so that adaptation starts once the features mean something."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


def reverse_gradient(x: Tensor, strength: float) -> Tensor:
    """`x` itself, but the gradient that flows back is multiplied by `-strength`."""
    same = x.view_as(x)
    same.register_hook(lambda gradient: gradient * -strength)
    return same


def entropy(logits: Tensor) -> Tensor:
    """The entropy of each row's class probabilities."""
    log_proba = logits.log_softmax(dim=1)
    return -(log_proba.exp() * log_proba).sum(dim=1)


def domain_errors(logits: Tensor, n_source: int) -> Tensor:
    """Binary cross-entropy along the last axis, whose first `n_source` entries are source rows."""
    is_source = torch.arange(logits.shape[-1], device=logits.device) < n_source
    return functional.binary_cross_entropy_with_logits(
        logits, is_source.to(logits.dtype).expand_as(logits), reduction="none"
    )


def domain_loss(logits: Tensor, n_source: int) -> Tensor:
    """A discriminator's loss, in which both domains count equally."""
    errors = domain_errors(logits.flatten(), n_source)
    return (errors[:n_source].mean() + errors[n_source:].mean()) / 2
