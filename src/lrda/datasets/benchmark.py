"""Loading a benchmark by name."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from lrda.datasets.catalogue import Part, catalogue, parts_of, tasks_among
from lrda.errors import InputError


@dataclass(frozen=True)
class Benchmark:
    """Labelled domains, and the tasks among them."""

    name: str
    domains: dict[str, tuple[np.ndarray, np.ndarray]]
    """Each domain's rows (float32, not preprocessed, in the file's order) and labels."""
    tasks: list[tuple[str, str]]
    """The names of a source and a target."""


def list_benchmarks() -> list[str]:
    """The names that `load_benchmark` accepts."""
    return list(catalogue())


def load_benchmark(name: str, folder: str | os.PathLike[str]) -> Benchmark:
    """Read a benchmark from a folder."""
    domains = {}
    for part in parts_of(name):
        for file in filter(None, (part.file, f"{part.name}.npz")):
            if (path := Path(folder, part.directory, file)).is_file():
                domains[part.name] = _read(path, part)
    if not (tasks := tasks_among(domains, name)):
        raise InputError(f"{folder} holds no task of {name}.")
    return Benchmark(name, domains, tasks)


def _read(path: Path, part: Part) -> tuple[np.ndarray, np.ndarray]:
    is_matlab = path.suffix == ".mat"
    content = loadmat(path) if is_matlab else np.load(path)
    X, y = (content[name] for name in (part.variables if is_matlab else ("X", "y")))
    y = y.ravel() if y.dtype.kind == "U" else y.ravel().astype(np.int64)
    return np.ascontiguousarray(X if len(X) == len(y) else X.T, dtype=np.float32), y
