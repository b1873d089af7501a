"""The parameters of `LRDA`, checked and turned into the settings of its numerics."""

from typing import Any

import numpy as np

from lrda.errors import InputError, require_extra
from lrda.estimators.parameters import check_choice, check_number
from lrda.numerics.lrda.problem import Settings
from lrda.numerics.lrda.views import VIEWS


def resolve_settings(given: dict[str, Any], classes: np.ndarray) -> Settings:
    """Raise on any parameter that cannot be used, before the long work starts."""
    check_choice("view", given["view"], ("auto", *VIEWS))
    for name, least in (("n_components", 1), ("n_landmarks", 2), ("max_rows", 10)):
        check_number(name, given[name], least, integer=True, auto=True)
    for name in ("n_rounds", "n_neighbors"):
        check_number(name, given[name], 1, integer=True)
    for name in ("beta", "gamma"):
        check_number(name, given[name])
    check_number("phi", given["phi"], 0, 1)
    check_number("kernel_weight", given["kernel_weight"], 0, 1, auto=True)
    check_number("random_state", given["random_state"] or 0, integer=True)
    for name in ("residual", "rotate", "detect_unknown"):
        check_choice(name, given[name], (True, False))
    if given["detect_unknown"] and given["unknown_label"] in classes.tolist():
        raise InputError(
            f"{given['unknown_label']!r} is a class already. Choose another unknown_label."
        )
    automatic: dict[str, Any] = {
        "view": None,
        "kernel_weight": None,
        "n_components": min(max(256, 2 * len(classes)), 2000),
        "n_landmarks": min(max(400, 2 * len(classes)), 2000),
    }
    return Settings(
        **{
            name: automatic[name] if given[name] == "auto" else given[name]
            for name in Settings.__dataclass_fields__
        }
    )


def check_device(device: str | None) -> None:
    if device is None:
        return
    require_extra("vision", "Choosing a device")
    import torch

    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {device!r} cannot be used: {error}") from None
