"""The methods' published settings and accuracies, read from published.toml."""

import math
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

Task = tuple[str, str]
"""The names of a source and a target domain."""


def task_name(task: Task) -> str:
    """As in "amazon→webcam", also where the target is "webcam@amazon"."""
    source, target = task
    return f"{source}→{target.partition('@')[0]}"


def published_settings(method: str, benchmark: str, task: Task | None = None) -> dict[str, Any]:
    """Parameters for `make_method`, preprocessing included.

    Empty, which means the defaults, for a benchmark on which no method has published figures.
    """
    if benchmark not in _tables()["task-order"]:
        return {}
    entry = _entry(method, benchmark)
    return {
        **_tables().get(method, {}).get("settings", {}),
        **entry.get("settings", {}),
        **(entry.get("task-settings", {}).get(_key(task), {}) if task else {}),
    }


def published_accuracy(method: str, benchmark: str, task: Task | None = None) -> float | None:
    """The published accuracy in percent on one task, or the mean over all; None if unknown."""
    entry = _entry(method, benchmark)
    if task is None:
        return entry.get("mean")
    if "tasks" not in entry:
        return None
    by_task = dict(zip(_tables()["task-order"][benchmark], entry["tasks"], strict=True))
    accuracy = by_task.get(_key(task), math.nan)
    return None if math.isnan(accuracy) else accuracy


def published_variants() -> list[str]:
    """Names such as "dice:1nn": further variants of a method, known to the functions above."""
    return [name for name in _tables() if ":" in name]


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))


def _entry(method: str, benchmark: str) -> dict[str, Any]:
    return _tables().get(method, {}).get(benchmark, {})


def _key(task: Task) -> str:
    return task_name(task).replace("→", ">")
