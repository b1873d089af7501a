"""The `.lrda` file: a method's name, parameters and fitted attributes in one safetensors file.

Fitted attributes may hold arrays, plain values, lists, tuples, dictionaries, and dataclasses
defined in `lrda.numerics` or `lrda.estimators`. Loading builds nothing else and runs no code
from the file.
"""

import dataclasses
import hashlib
import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from lrda.atomic import replacing
from lrda.errors import InputError
from lrda.estimators.registry import method_class, method_name

FORMAT_VERSION = 1
_RECORD_PACKAGES = ("lrda.numerics.", "lrda.estimators.")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted method atomically."""
    tensors: dict[str, np.ndarray] = {}
    fitted = {name: value for name, value in vars(model).items() if name.endswith("_")}
    tree = {
        "method": method_name(model),
        "parameters": _encode(model.get_params(deep=False), tensors),
        "fitted": _encode(fitted, tensors),
    }
    tensors["tree"] = np.frombuffer(json.dumps(tree).encode(), dtype=np.uint8)
    header = {"format": "lrda", "version": str(FORMAT_VERSION), "sha256": _digest(tensors)}
    with replacing(path) as temporary:
        temporary.write_bytes(to_bytes(tensors, metadata=header))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote."""
    tensors = _read_tensors(Path(path))
    tree = json.loads(tensors["tree"].tobytes())
    # Importing the method first also imports every record that it stores.
    kind = method_class(tree["method"])
    try:
        model = kind(**_decode(tree["parameters"], tensors))
        model.__dict__.update(_decode(tree["fitted"], tensors))
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} holds a model that this lrda cannot read: {error}") from None
    return model


def _read_tensors(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != "lrda" or not header.get("version", "").isdecimal():
                raise InputError(f"{path} is not an lrda model, or is damaged.")
            if int(header["version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format {header['version']}, from a newer lrda; this one reads "
                    f"up to format {FORMAT_VERSION}. Upgrade lrda."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(f"{path} is not an lrda model, or is damaged ({error}).") from None
    if header.get("sha256") != _digest(tensors):
        raise InputError(f"{path} is damaged: its content does not match its checksum.")
    return tensors


def _digest(tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode())
        digest.update(tensor.data)
    return digest.hexdigest()


def _encode(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        name = str(len(tensors))
        tensors[name] = np.asarray(value, order="C")
        return {"tensor": name}
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return {"vector": _encode(value.tolist(), tensors), "dtype": value.dtype.str}
    if isinstance(value, list):
        return [_encode(item, tensors) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), tensors)}
    if isinstance(value, dict):
        return {"dict": _encode([list(item) for item in value.items()], tensors)}
    kind = type(value)
    if dataclasses.is_dataclass(value) and kind.__module__.startswith(_RECORD_PACKAGES):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"record": f"{kind.__module__}:{kind.__name__}", "fields": _encode(fields, tensors)}
    raise InputError(f"A value of type {kind.__name__} cannot be saved in a model file.")


def _decode(node: Any, tensors: dict[str, np.ndarray]) -> Any:
    if isinstance(node, list):
        return [_decode(item, tensors) for item in node]
    if not isinstance(node, dict):
        return node
    if "tensor" in node:
        return tensors[node["tensor"]]
    if "vector" in node:
        return np.array(_decode(node["vector"], tensors), dtype=node["dtype"])
    if "tuple" in node:
        return tuple(_decode(node["tuple"], tensors))
    if "dict" in node:
        return dict(_decode(node["dict"], tensors))
    module, _, name = node["record"].partition(":")
    kind = vars(sys.modules[module])[name] if module.startswith(_RECORD_PACKAGES) else None
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise TypeError(f"unknown record {node['record']}")
    return kind(**_decode(node["fields"], tensors))
