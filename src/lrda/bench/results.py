"""Results, and the folder that keeps them so that a run resumes."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

import lrda
from lrda.atomic import replacing
from lrda.bench.trials import Trial
from lrda.encoders.cache import cache_folder


@dataclass(frozen=True)
class Result:
    """What one fit scored."""

    benchmark: str
    source: str
    target: str
    method: str
    seed: int
    accuracy: float
    """On all target rows, in percent."""
    seconds: float
    """Of the fit, without loading the data."""
    parameters: dict[str, Any]
    published: float | None = None
    """The published accuracy on this task."""
    published_mean: float | None = None
    """The published mean over all the benchmark's tasks, if the run covered them all."""


def default_results_folder() -> Path:
    return cache_folder().with_name("bench")


class ResultFolder:
    """One JSON file a fit, named after a digest of its rows, labels, settings and seed.

    A file also records a digest of the code that made it, and counts only while that matches.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._data_digests: dict[tuple[str, str], str] = {}

    def get(self, trial: Trial) -> tuple[float, float] | None:
        """The accuracy and the seconds of an earlier run of `trial`."""
        try:
            record = json.loads(self._file(trial).read_bytes())
            if record["code"] != _code_of(trial):
                return None
            return float(record["accuracy"]), float(record["seconds"])
        except FileNotFoundError, ValueError, KeyError, TypeError:
            return None  # A damaged file is made again.

    def put(self, trial: Trial, result: Result) -> None:
        record = asdict(result) | {"code": _code_of(trial)}
        with replacing(self._file(trial)) as temporary:
            temporary.write_text(as_json(record))

    def _file(self, trial: Trial) -> Path:
        data = [self._data_digest(trial, name) for name in trial.task]
        identity = [trial.method, trial.parameters, trial.seed, data]
        digest = hashlib.sha256(as_json(identity).encode()).hexdigest()
        return self.path / trial.method.replace(":", "-") / f"{digest[:32]}.json"

    def _data_digest(self, trial: Trial, name: str) -> str:
        key = trial.benchmark.name, name
        if key not in self._data_digests:
            X, y = trial.benchmark.domains[name]
            digest = hashlib.sha256()
            for piece in chain(_content(X), _content(np.asarray(y))):
                digest.update(piece)
            self._data_digests[key] = digest.hexdigest()
        return self._data_digests[key]


def as_json(value: Any) -> str:
    return json.dumps(
        value,
        sort_keys=True,
        default=lambda item: item.tolist() if hasattr(item, "tolist") else repr(item),
    )


def _content(table: Any) -> Iterator[bytes | memoryview]:
    """What tells an array, a data frame or a sparse matrix from any other."""
    if sparse.issparse(table):
        rows = sparse.csr_array(table)
        for part in rows.shape, rows.indptr, rows.indices, rows.data:
            yield from _content(part)
        return
    values = np.ascontiguousarray(table)
    # A frame's names and types decide how it is encoded.
    columns = [list(map(str, getattr(table, key, ()))) for key in ("columns", "dtypes")]
    yield as_json([values.shape, values.dtype.str, columns]).encode()
    # The bytes of objects are only their addresses.
    yield as_json(values).encode() if values.dtype == object else values.view(np.uint8).data


def _code_of(trial: Trial) -> str:
    """A digest of the method's module and all of lrda that it imports or reads."""
    digest = hashlib.sha256()
    modules = [type(trial.model()).__module__]
    for module in modules:  # The list grows as imports are found.
        code, imports = _parsed(module)
        digest.update(code.encode())
        modules += [name for name in imports if name not in modules]
    return digest.hexdigest()


@cache
def _parsed(module: str) -> tuple[str, list[str]]:
    """A module's code and data files, and the dotted names that it takes from lrda.

    Comments are left out. A name that is no module, such as that of a function, gives nothing.
    """
    place = Path(lrda.__file__).parents[1].joinpath(*module.split("."))
    path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
    if not path.is_file():
        return "", []
    tree = ast.parse(path.read_bytes())
    code = ast.dump(tree)
    data = [file for file in sorted(path.parent.glob("*.json")) if repr(file.name) in code]
    names = {
        name
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("lrda")
        for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    }
    return code + "".join(file.read_text("utf-8") for file in data), sorted(names)
