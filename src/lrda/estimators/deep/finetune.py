"""Fine-tuning a backbone, on the source alone or also on LRDA's labels for the target."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lrda.errors import InputError
from lrda.estimators.deep.hardware import is_first_process
from lrda.estimators.deep.images import as_paths, require_readable
from lrda.estimators.deep.inputs import pretrained_backbone
from lrda.estimators.labels import as_labels
from lrda.estimators.parameters import check_number
from lrda.estimators.registry import make_method
from lrda.vision import DEFAULT_BACKBONE, export_backbone, extract_features
from lrda.vision.backbones import locate

DEFAULT_STEPS = 2000


@dataclass(frozen=True)
class FineTuning:
    """The result of `finetune`. Without a target, the two models are None."""

    folder: Path
    n_images: int
    """How many images were trained on, target images included."""
    before: Any = None
    """`LRDA` fitted on the features of the backbone as it was."""
    after: Any = None
    """`LRDA` fitted on the features of the fine-tuned backbone."""


def finetune(
    X: Any,
    y: Any,
    folder: str | os.PathLike[str],
    *,
    X_target: Any = None,
    backbone: str | os.PathLike[str] | None = None,
    target_share: float = 0.8,
    **parameters: Any,
) -> FineTuning:
    """Train a backbone to classify images, and write it as a folder that `backbone=` accepts.

    With a target, `LRDA` first labels it from the backbone's features. The most confident of
    those images join the source, and `LRDA` is fitted again on the fine-tuned features.

    Parameters
    ----------
    X, y : image paths and their labels
    folder : path
        Where the backbone is written.
    X_target : image paths, optional
    backbone : str or path, optional
        What to start from: a timm name or a backbone folder. DINOv2 ViT-S/14 by default.
    target_share : float, default 0.8
        The share of each predicted class of the target that is trained on.
    **parameters
        Those of the method "source-only", such as `n_steps` (2000 here), `device`, `checkpoint`.

    Examples
    --------
    >>> source, target = find_images("catalogue"), find_images("photos")  # doctest: +SKIP
    >>> tuned = finetune(source.files, source.labels, "f", X_target=target.files)  # doctest: +SKIP
    >>> tuned.after.transduction_[:2]  # doctest: +SKIP
    array(['bike', 'mug'], dtype='<U4')
    """
    backbone = DEFAULT_BACKBONE if backbone is None else backbone
    folder = Path(folder)
    check_folder(folder, backbone)
    check_number("target_share", target_share, high=1)
    network: Any = make_method(
        "source-only", backbone=backbone, **{"n_steps": DEFAULT_STEPS, **parameters}
    )
    source = paths = as_paths(X, "X")
    y = labels = as_labels(y, "y", len(source))
    before = None
    if X_target is not None:
        target = as_paths(X_target, "X_target")
        require_readable(np.concatenate([source, target]))
        before = _fit_lrda(source, y, target, backbone, network.device)
        rows = most_confident(before.transduction_proba_, target_share)
        paths = np.concatenate([source, target[rows]])
        labels = np.concatenate([y, before.transduction_[rows]])
    network.fit(paths, labels)
    if not is_first_process():
        return FineTuning(folder, len(paths), before)
    _export(network, folder)
    if X_target is None:
        return FineTuning(folder, len(paths))
    after = _fit_lrda(source, y, target, folder.resolve(), network.device)
    return FineTuning(folder, len(paths), before, after)


def most_confident(proba: np.ndarray, share: float) -> np.ndarray:
    """The rows of the surest `share` of each predicted class, so that hard classes stay in."""
    order = np.argsort(-proba.max(axis=1), kind="stable")
    predicted = proba.argmax(axis=1)[order]
    by_class = (order[predicted == label] for label in np.unique(predicted))
    return np.sort(np.concatenate([rows[: round(share * len(rows))] for rows in by_class]))


def check_folder(folder: Path, backbone: str | os.PathLike[str]) -> None:
    """Refuse, before any training, a folder that cannot be written or that holds something else."""
    if folder.resolve() == locate(backbone):
        raise InputError(f"The output {folder} is the backbone to start from. Choose another name.")
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"The output {folder} cannot be written: {nearest} is no writable folder.")
    config = folder / "config.json"
    is_earlier_output = config.is_file() and b'"model_args"' in config.read_bytes()
    if not is_earlier_output and (config.exists() or (folder / "model.safetensors").exists()):
        raise InputError(
            f"The output {folder} holds a config.json or model.safetensors that lrda did not "
            "write. Choose another name."
        )


def _fit_lrda(
    source: np.ndarray, y: np.ndarray, target: np.ndarray, backbone: Any, device: str | None
) -> Any:
    X = extract_features([*source, *target], backbone=backbone, device=device).X
    return make_method("lrda").fit(X[: len(source)], y, X_target=X[len(source) :])


def _export(network: Any, folder: Path) -> None:
    model, _ = pretrained_backbone(network.backbone, network.image_size)
    model.load_state_dict(
        {name: torch.tensor(network.weights_[f"backbone.{name}"]) for name in model.state_dict()}
    )
    export_backbone(model, folder)
