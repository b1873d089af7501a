"""The network that all methods share: backbone, bottleneck and head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lrda.estimators.deep.norms import DomainNorm, split_batch_norms


class Outputs(NamedTuple):
    """A batch at each depth. Its first `n_source` rows are source rows."""

    features: Tensor
    """The backbone's output. On extracted features, which cannot learn, it is `z` again."""
    z: Tensor
    """The bottleneck's output."""
    logits: Tensor
    n_source: int

    @property
    def source(self) -> Outputs:
        return self._part(slice(self.n_source), self.n_source)

    @property
    def target(self) -> Outputs:
        return self._part(slice(self.n_source, None), 0)

    def _part(self, rows: slice, n_source: int) -> Outputs:
        return Outputs(self.features[rows], self.z[rows], self.logits[rows], n_source)


class Network(nn.Module):
    """Everything that a prediction needs. `backbone` is None on extracted features."""

    def __init__(
        self, backbone: nn.Module | None, n_features: int, width: int, n_classes: int
    ) -> None:
        super().__init__()
        self.end_to_end = backbone is not None
        self.n_features, self.width, self.n_classes = n_features, width, n_classes
        self.precision = torch.float32
        self.backbone: nn.Module = nn.Identity() if backbone is None else backbone
        self.projection: nn.Module = nn.Linear(n_features, width)
        self.activation = nn.Sequential(nn.BatchNorm1d(width), nn.ReLU())
        self.head: nn.Module = nn.Linear(width, n_classes)
        self.domain_norms: list[DomainNorm] = []
        """The layers that must be told where a batch splits."""

    @property
    def encoder(self) -> list[nn.Module]:
        """Everything below the head."""
        return [self.backbone, self.projection, self.activation]

    def split_norms(self, mixing: bool = False) -> None:
        """Keep each domain's normalisation statistics apart. See `DomainNorm`."""
        self.domain_norms = split_batch_norms(self, mixing)

    def forward(self, x: Tensor, n_source: int) -> Outputs:
        features = self.extract(x, n_source)
        z = self.bottleneck(features, n_source)
        return Outputs(features.float() if self.end_to_end else z, z, self.head(z), n_source)

    def extract(self, x: Tensor, n_source: int) -> Tensor:
        self._split_at(n_source)
        with self.mixed_precision(x):
            return self.backbone(x)

    def bottleneck(self, features: Tensor, n_source: int) -> Tensor:
        self._split_at(n_source)
        with self.mixed_precision(features):
            projected = self.projection(features)
        return self.activation(projected.float())

    def mixed_precision(self, x: Tensor) -> torch.autocast:
        # Only the large products: the losses subtract nearly equal numbers and need float32.
        return torch.autocast(x.device.type, self.precision, self.precision != torch.float32)

    def _split_at(self, n_source: int) -> None:
        for norm in self.domain_norms:
            norm.n_source = n_source


def discriminator(
    n_inputs: int, end_to_end: bool, n_outputs: int = 1, batch_norm: bool = False
) -> nn.Sequential:
    """A network of two hidden layers whose logit is high for source rows."""
    width = 1024 if end_to_end else 128
    layers = nn.Sequential()
    for n_in in (n_inputs, width):
        layers.append(nn.Linear(n_in, width))
        if batch_norm:
            layers.append(nn.BatchNorm1d(width))
        layers.append(nn.ReLU())
        if end_to_end:
            layers.append(nn.Dropout(0.5))
    return layers.append(nn.Linear(width, n_outputs))
