"""The arguments of `fit`, in any of their forms, as checked source and target domains."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lrda.errors import InputError
from lrda.estimators.labels import (
    UNLABELLED,
    as_labels,
    as_outcomes,
    encode,
    find_classes,
    without_marks,
)
from lrda.numerics.arrays import to_host
from lrda.tables.stored import concatenated


@dataclass(frozen=True)
class Domain:
    """Rows that share a distribution. `X` may be the caller's own array: never write to it."""

    X: Any
    y: np.ndarray
    """Class codes, `UNLABELLED` where none is given. Or numbers, as floats with NaN there."""
    id: int
    """As in `sample_domain`: 0, 1, ... for sources and -1, -2, ... for targets."""

    @property
    def has_numbers(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def codes(self) -> np.ndarray:
        """`y`, with all numbers as one class."""
        return np.where(np.isnan(self.y), UNLABELLED, 0) if self.has_numbers else self.y


@dataclass(frozen=True)
class Domains:
    """Everything that a method may learn from. The properties pool each side."""

    sources: list[Domain]
    targets: list[Domain]
    classes: np.ndarray
    target_order: np.ndarray | None = None
    """Takes rows from the pooled order back to the caller's, where the two differ."""

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def X_source(self) -> Any:
        return stacked([domain.X for domain in self.sources])

    @cached_property
    def y_source(self) -> np.ndarray:
        return stacked([domain.y for domain in self.sources])

    @cached_property
    def X_target(self) -> Any:
        return stacked([domain.X for domain in self.targets])

    @cached_property
    def y_target(self) -> np.ndarray:
        return stacked([domain.y for domain in self.targets])

    def unsupervised(self) -> Domains:
        """For a method that needs a target and cannot use labels in it.

        Labelled target rows also join the source. Without a target, the source stands in for it.
        """
        labelled = [
            Domain(target.X[known], target.y[known], target.id)
            for target in self.targets
            if (known := np.flatnonzero(target.y != UNLABELLED)).size
        ]
        targets = [
            Domain(target.X, np.full_like(target.y, UNLABELLED), target.id)
            for target in self.targets or self.sources
        ]
        return Domains(self.sources + labelled, targets, self.classes, self.target_order)


def gather_domains(
    X: Any,
    y: Any,
    X_target: Any,
    y_target: Any,
    sample_domain: Any,
    check_rows: Callable[[Any, str], Any],
) -> Domains:
    """Split and check the arguments of `fit`. `check_rows` gets each table and its name."""
    sources, targets, ids, order = _sides(X, y, X_target, y_target, sample_domain, check_rows)
    source_labels = [labels for _, labels in sources]
    classes = find_classes(source_labels, [])
    if y_target is not None:
        targets = [(rows, without_marks(labels, classes)) for rows, labels in targets]
        classes = find_classes(source_labels, [labels for _, labels in targets])
    domains = [
        Domain(rows, encode(labels, classes), domain_id)
        for (rows, labels), domain_id in zip(sources + targets, ids, strict=True)
    ]
    return Domains(domains[: len(sources)], domains[len(sources) :], classes, order)


def gather_numbers(
    X: Any,
    y: Any,
    X_target: Any,
    y_target: Any,
    sample_domain: Any,
    check_rows: Callable[[Any, str], Any],
) -> Domains:
    """`gather_domains` for outcomes that are numbers. There are no classes."""
    sources, targets, ids, order = _sides(X, y, X_target, y_target, sample_domain, check_rows)
    sides = [(rows, as_outcomes(labels, "y", needs_all=True)) for rows, labels in sources]
    sides += [(rows, as_outcomes(labels, "y_target")) for rows, labels in targets]
    domains = [Domain(*side, domain_id) for side, domain_id in zip(sides, ids, strict=True)]
    return Domains(domains[: len(sources)], domains[len(sources) :], np.empty(0), order)


def each_table(X: Any, function: Callable[[Any], Any]) -> Any:
    """`function` of a table, or of each in a list of them."""
    return list(map(function, X)) if is_list_of_tables(X) else function(X)


def tables_by_side(
    X: Any, X_target: Any, sample_domain: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The sources and the targets, by what messages call them. Each table is a `Named`."""
    if sample_domain is None or is_list_of_tables(X):
        return _by_name(X, "X"), {} if X_target is None else _by_name(X_target, "X_target")
    ids = as_domain_ids(sample_domain, X.shape[0])
    sources, targets = (
        {f"X (domain {i})": X[np.flatnonzero(ids == i)] for i in side} for side in _ids_by_side(ids)
    )
    return sources, targets


def is_list_of_tables(X: Any) -> bool:
    return isinstance(X, list | tuple) and bool(X) and len(getattr(X[0], "shape", ())) == 2


def _by_name(X: Any, name: str) -> dict[str, Any]:
    if is_list_of_tables(X):
        return {f"{name}[{i}]": table for i, table in enumerate(X)}
    return {name: X}


def _ids_by_side(row_ids: np.ndarray) -> tuple[list[int], list[int]]:
    source_ids = np.unique(row_ids[row_ids >= 0]).tolist()
    if not source_ids:
        raise InputError("sample_domain marks no source row: sources are 0 or more.")
    return source_ids, np.unique(row_ids[row_ids < 0])[::-1].tolist()


def as_domain_ids(sample_domain: Any, n_rows: int) -> np.ndarray:
    """`sample_domain` as one integer a row."""
    ids = np.asarray(to_host(sample_domain))
    if ids.shape != (n_rows,) or ids.dtype.kind not in "iuf" or np.any(ids != np.round(ids)):
        raise InputError(
            f"sample_domain must hold one integer for each of the {n_rows} rows of X: "
            "0 or more for a source, negative for a target."
        )
    return ids.astype(np.intp)


_Labelled = list[tuple[Any, np.ndarray]]


def _sides(
    X: Any,
    y: Any,
    X_target: Any,
    y_target: Any,
    sample_domain: Any,
    check_rows: Callable[[Any, str], Any],
) -> tuple[_Labelled, _Labelled, list[int], np.ndarray | None]:
    """The sources, the targets, their ids, and the `target_order`."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    order = None
    if sample_domain is None:
        sources = _tables(X, y, "X", "y", check_rows)
        targets = []
        if X_target is not None:
            targets = _tables(X_target, y_target, "X_target", "y_target", check_rows)
        elif y_target is not None:
            raise InputError("y_target was given without X_target.")
        ids = [*range(len(sources)), *range(-1, -len(targets) - 1, -1)]
    elif X_target is not None:
        raise InputError("Give either X_target or sample_domain, not both.")
    else:
        sources, targets, ids, order = _split(check_rows(X, "X"), y, y_target, sample_domain)
    return sources, targets, ids, order


def _no_labels(n_rows: int) -> np.ndarray:
    return np.full(n_rows, np.nan, dtype=np.float32)


def _tables(
    X: Any, y: Any, X_name: str, y_name: str, check_rows: Callable[[Any, str], Any]
) -> _Labelled:
    if is_list_of_tables(X):
        y = [None] * len(X) if y is None else y
        if not isinstance(y, list | tuple) or len(y) != len(X):
            raise InputError(
                f"{X_name} is a list of {len(X)} domains, so {y_name} must be a list of "
                f"{len(X)} label vectors."
            )
        parts = [(X[i], y[i], f"{X_name}[{i}]", f"{y_name}[{i}]") for i in range(len(X))]
    else:
        parts = [(X, y, X_name, y_name)]
    tables = []
    for table, labels, table_name, labels_name in parts:
        rows = check_rows(table, table_name)
        n_rows = rows.shape[0]
        tables.append(
            (rows, _no_labels(n_rows) if labels is None else as_labels(labels, labels_name, n_rows))
        )
    return tables


def _split(
    X: Any, y: Any, y_target: Any, sample_domain: Any
) -> tuple[_Labelled, _Labelled, list[int], np.ndarray | None]:
    row_ids = as_domain_ids(sample_domain, X.shape[0])
    labels = as_labels(y, "y", X.shape[0])
    source_ids, target_ids = _ids_by_side(row_ids)
    sources = [(X[np.flatnonzero(row_ids == i)], labels[row_ids == i]) for i in source_ids]
    in_target = row_ids[row_ids < 0]
    given = _no_labels(len(in_target))
    if y_target is not None:
        given = as_labels(y_target, "y_target", len(in_target))
    targets = [(X[np.flatnonzero(row_ids == i)], given[in_target == i]) for i in target_ids]
    order = np.argsort(np.argsort(-in_target, kind="stable")) if len(targets) > 1 else None
    return sources, targets, source_ids + target_ids, order


def stacked(parts: list[Any]) -> Any:
    """Tables or vectors one under the other; sparse if any is."""
    return parts[0] if len(parts) == 1 else concatenated(parts)
