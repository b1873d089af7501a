"""Choosing a torch device, and finding out early whether it works."""

from typing import TYPE_CHECKING

from lrda.errors import InputError, has_extra, require_extra

if TYPE_CHECKING:
    import torch


def choose_device(name: str | torch.device | None) -> torch.device:
    """The named device once it is known to work; for None or "auto", a GPU if there is one."""
    if not has_extra("text"):  # Either extra brings torch.
        require_extra("vision", "Choosing a device")
    import torch

    if name is None or name == "auto":
        gpus = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
        name = next((gpu for gpu, is_available in gpus.items() if is_available), "cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"The device {name!r} cannot be used: {reason}") from None
    return torch.device(name)
