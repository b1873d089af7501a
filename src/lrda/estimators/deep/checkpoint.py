"""The state of a run in one safetensors file, from which the same run resumes."""

import hashlib
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from lrda.atomic import replacing
from lrda.errors import InputError
from lrda.estimators.deep.run import Run, Stage

FORMAT = "lrda checkpoint 1"


class Checkpoint:
    """Ties a file to one run: to its settings, its data and its backbone's first weights."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        seconds: float,
        run: Run,
        stages: list[Stage],
        settings: dict[str, Any],
    ) -> None:
        self.path, self.seconds, self.run = Path(path), seconds, run
        self.optimisers = [optimiser for stage in stages for optimiser in stage.optimisers]
        self.identity = settings | {
            "number of processes": run.hardware.n_processes,
            "backbone": _digest_of(run.network.backbone.state_dict()),
            "source": _digest(run.source.content()),
            "set of source labels": _digest([run.y_source]),
            "target": _digest(run.target.content()),
        }
        self.written_at = time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() - self.written_at >= self.seconds

    def write(self) -> None:
        """Replace the file atomically. Of several processes, the first one writes."""
        run = self.run
        if run.hardware.rank:
            return
        groups = {
            "network": run.network.state_dict(),
            "helpers": run.helpers.state_dict(),
            "memory": run.memory,
            "run": {"losses": torch.tensor(run.losses, dtype=torch.float64)},
        }
        for number, optimiser in enumerate(self.optimisers):
            for parameter, state in optimiser.state_dict()["state"].items():
                groups[f"optimiser {number} {parameter}"] = state
        tensors = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        header = {
            "format": FORMAT,
            "identity": json.dumps(self.identity),
            "scaler": json.dumps(run.hardware.scaler.state_dict()),
            "sha256": _digest_of(tensors),
        }
        with replacing(self.path) as temporary:
            temporary.write_bytes(save(tensors, metadata=header))
        self.written_at = time.monotonic()

    def resume(self) -> None:
        """Bring the run to the file's state. A new file is written at once, to fail early."""
        if not self.path.exists():
            self.write()
            return
        header, tensors = self._read()
        groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups[group][name] = tensor
        run = self.run
        run.network.load_state_dict(groups["network"])
        run.helpers.load_state_dict(groups["helpers"])
        run.memory = {name: kept.to(run.hardware.device) for name, kept in groups["memory"].items()}
        run.losses = groups["run"]["losses"].tolist()
        if scaler := json.loads(header["scaler"]):
            run.hardware.scaler.load_state_dict(scaler)
        for number, optimiser in enumerate(self.optimisers):
            parameters = chain.from_iterable(group["params"] for group in optimiser.param_groups)
            state = {
                index: {
                    # Fused optimisers need their state laid out in memory like the parameter.
                    name: torch.empty_like(parameter).copy_(value) if value.ndim else value
                    for name, value in saved.items()
                }
                for index, parameter in enumerate(parameters)
                if (saved := groups[f"optimiser {number} {index}"])
            }
            fresh = optimiser.state_dict()
            optimiser.load_state_dict(fresh | {"state": fresh["state"] | state})

    def _read(self) -> tuple[dict[str, str], dict[str, Tensor]]:
        advice = "It was left as it is. Name another file, or delete it to start again."
        unusable = InputError(f"{self.path} is not an lrda checkpoint, or is damaged. {advice}")
        if not self.path.is_file():
            raise InputError(f"The checkpoint must be a file, but {self.path} is a folder.")
        try:
            with safe_open(self.path, framework="pt") as file:
                header = file.metadata() or {}
                if header.get("format") != FORMAT:
                    raise unusable
                saved = json.loads(header["identity"])
                # Copies, since Windows cannot replace a file that a tensor still maps.
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except SafetensorError, KeyError, json.JSONDecodeError:
            raise unusable from None
        for name, value in self.identity.items():
            if saved.get(name) != value:
                raise InputError(
                    f"The checkpoint {self.path} is from a run with another {name}. {advice}"
                )
        if header.get("sha256") != _digest_of(tensors):
            raise unusable
        return header, tensors


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _digest_of(tensors: dict[str, Tensor]) -> str:
    return _digest(tensors[name].cpu().numpy() for name in sorted(tensors))
