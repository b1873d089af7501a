"""Small array operations that run on NumPy, torch and CuPy arrays alike."""

import dataclasses
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_torch_array
from scipy import sparse

type Array = Any
"""A dense array on any device or, where a function says so, a SciPy CSR matrix."""

TINY = 1e-12


class OnHost:
    """A dataclass that works in main memory, wherever the rows are."""


def namespace(X: Array) -> Any:
    """The module whose functions take `X`."""
    return np if isinstance(X, np.ndarray) or sparse.issparse(X) else array_namespace(X)


def to_host(X: Array) -> Any:
    """`X` in main memory."""
    if is_torch_array(X):
        return X.detach().cpu().numpy()
    return X.get() if is_cupy_array(X) else X


def dense(X: Array) -> Array:
    return X.toarray() if sparse.issparse(X) else X


def to_device_of[Record](value: Record, X: Array) -> Record:
    """`value` on the device of `X`: an array, or a dataclass with every array in it."""
    xp = namespace(X)
    if xp is np:
        return value
    if isinstance(value, np.ndarray):
        return xp.asarray(value, device=device(X))
    if dataclasses.is_dataclass(value) and not isinstance(value, type | OnHost):
        return type(value)(**{name: to_device_of(field, X) for name, field in vars(value).items()})
    return value


def squared_norms(X: Array) -> Array:
    return namespace(X).vecdot(X, X)


def unit_rows(X: Array) -> Array:
    """`X` with each row scaled to length one. Zero rows stay zero."""
    return X / (squared_norms(X)[:, None] ** 0.5 + TINY)


def normalised(X: Array) -> Array:
    """Non-negative `X` with each row scaled to sum to one."""
    return X / (namespace(X).sum(X, axis=1, keepdims=True) + 1e-30)


def softmax(scores: Array) -> Array:
    xp = namespace(scores)
    # The floor keeps denormal numbers, which are slow, out of later products.
    return normalised(xp.exp(xp.clip(scores - xp.max(scores, axis=1, keepdims=True), -25, 0)))


def one_hot(y: Array, n_classes: int, dtype: Any = None) -> Array:
    """Indicators, in float32 by default. A negative code gives a zero row."""
    xp = namespace(y)
    return xp.astype(
        y[:, None] == to_device_of(np.arange(n_classes), y), xp.float32 if dtype is None else dtype
    )


def ramp(value: float, start: float, end: float) -> float:
    """0 up to `start`, 1 from `end`, and linear between."""
    return min(max(float(value - start) / (end - start), 0.0), 1.0)
