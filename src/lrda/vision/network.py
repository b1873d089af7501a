"""A backbone made ready for inference. The only module here that always imports torch."""

import dataclasses
import hashlib
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lrda.errors import InputError
from lrda.vision.backbones import create_backbone, folder_checksum, preprocessing_of


class Network:
    """Turns batches of pixels into features. Several threads may call it at once."""

    def __init__(self, source: str | Path, device: str | None) -> None:
        self.device = choose_device(device)
        model = create_backbone(source).eval().requires_grad_(False)
        self.preprocessing = preprocessing_of(model)
        name, checksum = _identify(source, model)
        self._mean = 255 * torch.tensor(self.preprocessing.mean, device=self.device)
        self._std = 255 * torch.tensor(self.preprocessing.std, device=self.device)
        # One batch at a time on a GPU, so that its memory does not grow with the decoding threads.
        self._turn: AbstractContextManager[Any] = (
            nullcontext() if self.device.type == "cpu" else threading.Lock()
        )
        self._model = model.to(self.device, torch.bfloat16, memory_format=torch.channels_last)
        size = (1, self.preprocessing.height, self.preprocessing.width, 3)
        self.description = {
            "name": name,
            "checksum": checksum,
            "n_features": self(np.zeros(size, np.uint8)).shape[1],
            "preprocessing": dataclasses.asdict(self.preprocessing),
        }

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 (n_images, height, width, 3) to float32 (n_images, n_features)."""
        with self._turn, torch.inference_mode():
            batch = (torch.from_numpy(pixels).to(self.device) - self._mean) / self._std
            return self._model(batch.permute(0, 3, 1, 2).bfloat16()).float().cpu().numpy()


def choose_device(name: str | None) -> torch.device:
    """The named device once it is known to work; for None or "auto", a GPU if there is one."""
    if name in (None, "auto"):
        gpus = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available}
        name = next((gpu for gpu, is_available in gpus.items() if is_available()), "cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"The device {name!r} cannot be used: {reason}") from None
    return torch.device(name)


def _identify(source: str | Path, model: Any) -> tuple[str, str]:
    """The name that loads these weights again, and their checksum."""
    if isinstance(source, Path):
        return str(source), folder_checksum(source)
    config = model.pretrained_cfg
    digest = hashlib.sha256(config["architecture"].encode())
    for key, tensor in sorted(model.state_dict().items()):
        # Positions are resampled on loading, and their last bits depend on the processor.
        if "pos_embed" not in key:
            digest.update(tensor.contiguous().numpy().data)
    if config.get("tag") and not source.startswith("hf-hub:"):
        source = f"{config['architecture']}.{config['tag']}"
    return source, digest.hexdigest()
