"""Where each benchmark's data lies. The facts are in catalogue.toml."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import permutations

from lrda.errors import InputError


@dataclass(frozen=True, eq=False)
class Part:
    """One domain of a benchmark."""

    name: str
    directory: str
    """The benchmark's subfolder, in the cache and in a data folder."""
    file: str | None = None
    """The published MATLAB file."""
    variables: Sequence[str] = ()
    """The features and the labels in `file`."""
    address: str | None = None
    """The repository, commit and folder that hold `file`, or without one the images."""
    sha256: str | None = None
    backbone: str | None = None
    """The network that makes these features from images."""
    images: str | None = None
    """The subfolder that holds the images."""


@cache
def catalogue() -> dict[str, list[Part]]:
    """The domains of every benchmark. A domain inherits the keys of its benchmark."""
    tables = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8"))
    return {
        benchmark: [Part(name, **shared | own) for name, own in shared.pop("domains").items()]
        for benchmark, shared in tables.items()
    }


def parts_of(benchmark: str) -> list[Part]:
    if benchmark not in catalogue():
        raise InputError(
            f"Unknown benchmark {benchmark!r}. The benchmarks: {', '.join(catalogue())}."
        )
    return catalogue()[benchmark]


def tasks_among(present: Collection[str], benchmark: str) -> list[tuple[str, str]]:
    """Every ordered pair of domains. `target@source` is a target for that source alone."""
    names = [part.name for part in parts_of(benchmark)]
    pairs = [
        (source, f"{target}@{source}" if f"{target}@{source}" in names else target)
        for source, target in permutations([name for name in names if "@" not in name], 2)
    ]
    return [pair for pair in pairs if set(pair) <= set(present)]
