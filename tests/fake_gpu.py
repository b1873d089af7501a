"""A GPU for machines without one: tensors that compute on the processor, but act as if they were
elsewhere. Mixing them with host arrays, or handing them to NumPy, fails as it does on the device.

The fixtures `fake_cuda` and `fake_mps` turn it on; `torch.tensor(X, device="cuda")` then works.
It does not model a device's rounding or memory, other processes, or what autograd does inside.
Where there is a real CUDA device, `fake_cuda` uses that instead.
"""

import threading
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_TAKE_BOTH = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "_parse_to"}


def is_on_device(value):
    """The mark is on the storage, so that views and `Parameter.data` carry it."""
    return isinstance(value, Tensor) and hasattr(value.untyped_storage(), "on_fake_gpu")


def _is_on_host(value):
    """Scalars may join tensors of any device."""
    return isinstance(value, Tensor | np.ndarray) and value.ndim > 0 and not is_on_device(value)


class FakeGPU(TorchFunctionMode):
    def __init__(self, kind):
        super().__init__()
        self.device = torch.device(kind, 0)
        self.n_operations = 0
        """On the device, so that a test can tell that it was used."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = getattr(function, "__name__", "")
        if name == "__get__":
            name = getattr(function.__self__, "__name__", "")
        if name in ("to", "cpu", "cuda"):
            return self._moved(name, *args, **kwargs)
        if name in ("device", "is_cpu", "is_cuda", "is_mps") and args and is_on_device(args[0]):
            return self.device if name == "device" else name == f"is_{self.device.type}"
        if name in ("numpy", "__array__") and is_on_device(args[0]):
            raise TypeError(f"can't convert {self.device} device type tensor to numpy.")
        if name in _TAKE_BOTH:
            return function(*args, **kwargs)
        inputs = tree_leaves([args, kwargs])
        on_device = any(map(is_on_device, inputs))
        if kwargs.get("device") is not None:
            wanted = self._names_it(kwargs["device"])
            if wanted:
                kwargs["device"] = "cpu"
            result = function(*args, **kwargs)
            # `as_tensor` and its like would share the memory of their argument.
            return self._placed(result.clone() if wanted != on_device else result, wanted)
        if on_device:
            if name in ("__getitem__", "__setitem__", "new_tensor") and is_on_device(args[0]):
                inputs = args[2:]  # Their first argument may come from the host.
            if any(map(_is_on_host, inputs)):
                raise RuntimeError(
                    f"Expected all tensors to be on the same device, but {name} got "
                    f"{self.device} and cpu."
                )
        return self._placed(function(*args, **kwargs), on_device)

    def _names_it(self, device):
        device = torch.device(device)
        return device.type == self.device.type and not device.index

    def _moved(self, name, tensor, *args, **kwargs):
        if name == "to":
            copy = kwargs.pop("copy", False)
            device, dtype, _, layout = torch._C._nn._parse_to(*args, **kwargs)
        else:
            copy, device, dtype, layout = False, name, None, None
        if args and isinstance(args[0], Tensor):
            wanted = is_on_device(args[0])
        else:
            wanted = is_on_device(tensor) if device is None else self._names_it(device)
        moved = tensor.to(
            "cpu" if wanted else device,
            dtype,
            copy=copy or wanted != is_on_device(tensor),
            memory_format=layout or torch.preserve_format,
        )
        return self._placed(moved, wanted)

    def _placed(self, result, on_device):
        if on_device:
            self.n_operations += 1
            for tensor in tree_leaves(result):
                if isinstance(tensor, Tensor):
                    if self.device.type == "mps" and tensor.dtype == torch.float64:
                        raise TypeError("The MPS framework doesn't support float64.")
                    tensor.untyped_storage().on_fake_gpu = True
        return result


class RealGPU(TorchFunctionMode):
    """Counts as `FakeGPU` does, on a machine that has CUDA."""

    def __init__(self):
        super().__init__()
        self.device, self.n_operations = torch.device("cuda", 0), 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        tensors = [leaf for leaf in tree_leaves(result) if isinstance(leaf, Tensor)]
        return self._placed(result, any(tensor.is_cuda for tensor in tensors))

    def _placed(self, result, on_device):
        self.n_operations += on_device
        return result


class _HostGenerator(torch.Generator):
    def __new__(cls, device=None):
        return super().__new__(cls)


class _HostAutocast(torch.autocast):
    def __init__(self, device_type, *args, **kwargs):
        super().__init__("cpu", *args, **kwargs)


@contextmanager
def fake_gpu(kind):
    """Within the block there is one GPU, "cuda" or "mps", in this thread and in new ones."""
    is_real = kind == "cuda" and torch.cuda.is_available()
    gpu, run = RealGPU() if is_real else FakeGPU(kind), threading.Thread.run

    def run_with_gpu(thread):
        with gpu:
            run(thread)

    with pytest.MonkeyPatch.context() as patch, gpu:
        patch.setattr(threading.Thread, "run", run_with_gpu)
        if is_real:
            yield gpu
            return
        patch.setattr(torch.cuda, "is_available", lambda: kind == "cuda")
        # Cached like the real one, which torch unwraps when it first imports its compiler.
        patch.setattr(torch.backends.mps, "is_available", cache(lambda: kind == "mps"))
        patch.setattr(torch.cuda, "get_device_capability", lambda *_: (9, 0))
        patch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
        patch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
        # Optimisers ask it for a stream.
        patch.setattr(torch.accelerator, "current_accelerator", lambda *_, **__: None)
        patch.setattr(torch, "autocast", _HostAutocast)
        patch.setattr(torch, "Generator", _HostGenerator)
        module = getattr(torch, kind)
        patch.setattr(module, "get_rng_state", lambda *_: torch.get_rng_state())
        patch.setattr(module, "set_rng_state", lambda state, *_: torch.set_rng_state(state))
        yield gpu
