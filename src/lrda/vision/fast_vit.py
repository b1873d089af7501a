"""A plain vision transformer, rearranged for bfloat16 on a processor. The function is the same.

Weights are laid out once for oneDNN, constant scales are folded into them, and the last block
computes only the token that the features are read from.
"""

from typing import Any

import torch
from timm.layers import GELU, Mlp
from timm.models.vision_transformer import Attention, Block, VisionTransformer
from torch import Tensor, nn

_PARTS_OF_ATTENTION = {"qkv", "attn_drop", "proj", "proj_drop"}


def is_plain_vit(model: Any) -> bool:
    """Whether `FastViT` computes this model. DINOv2, DINO, DeiT III and CLIP's ViTs are plain."""
    return (
        type(model) is VisionTransformer
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
        and all(
            type(block) is Block
            and type(block.attn) is Attention
            and _active_parts(block.attn) <= _PARTS_OF_ATTENTION
            and type(block.mlp) is Mlp
            and "norm" not in _active_parts(block.mlp)
            and type(block.mlp.act) in (GELU, nn.GELU)
            for block in model.blocks
        )
    )


def _active_parts(module: nn.Module) -> set[str]:
    return {name for name, part in module.named_children() if not isinstance(part, nn.Identity)}


class FastViT:
    """Takes and returns float32, like the model."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._blocks = [_Block(block) for block in model.blocks]
        self._reads_one_token = model.global_pool == "token" and model.attn_pool is None

    def __call__(self, images: Tensor) -> Tensor:
        model = self._model
        # The patch embedding stays in float32: it is cheap, and the most sensitive to rounding.
        tokens = model.norm_pre(model._pos_embed(model.patch_embed(images))).contiguous()
        for block in self._blocks[:-1]:
            tokens = block(tokens)
        tokens = self._blocks[-1](tokens, n_kept=1 if self._reads_one_token else None)
        return model.forward_head(model.norm(tokens))


class _Linear:
    def __init__(self, layer: nn.Linear, scale: Tensor, keep_bias: Tensor | float = 1) -> None:
        weight = (layer.weight * scale[:, None]).bfloat16()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, 1024)
        self._bias = None if layer.bias is None else layer.bias * scale * keep_bias

    def __call__(self, x: Tensor, activation: str = "none", form: str = "") -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            x.bfloat16(), self._weight, self._bias, activation, [], form
        )


class _Block:
    def __init__(self, block: Any) -> None:
        attention, mlp = block.attn, block.mlp
        self._n_heads = attention.num_heads
        self._norm1, self._norm2 = block.norm1, block.norm2
        width = attention.qkv.out_features // 3
        scale = torch.tensor([attention.scale, 1, 1]).repeat_interleave(width)
        # A bias on the keys moves all of a query's scores alike, and only costs them precision.
        keep_bias = torch.tensor([1.0, 0, 1]).repeat_interleave(width)
        self._qkv = _Linear(attention.qkv, scale, keep_bias)
        ones = torch.ones(attention.proj.out_features)
        self._proj = _Linear(attention.proj, getattr(block.ls1, "gamma", ones))
        self._fc1 = _Linear(mlp.fc1, torch.ones(mlp.fc1.out_features))
        self._fc2 = _Linear(mlp.fc2, getattr(block.ls2, "gamma", ones))
        self._gelu_form = getattr(mlp.act, "approximate", "none")

    def __call__(self, tokens: Tensor, n_kept: int | None = None) -> Tensor:
        """Updates `tokens` (images, tokens, width) in place, and returns the first `n_kept`."""
        qkv = self._qkv(self._norm1(tokens)).unflatten(2, (3, self._n_heads, -1))
        queries, keys, values = qkv.permute(2, 0, 3, 1, 4).contiguous()
        # At a few hundred tokens, two products beat torch's fused attention.
        weights = (queries[:, :, :n_kept] @ keys.mT).softmax(dim=-1)
        tokens = tokens[:, :n_kept]
        tokens += self._proj((weights @ values).transpose(1, 2).flatten(2))
        tokens += self._fc2(self._fc1(self._norm2(tokens), "gelu", self._gelu_form))
        return tokens
