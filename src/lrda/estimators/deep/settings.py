"""Declaring a method's parameters once, with their limits and a default for each mode."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

from lrda.estimators.parameters import check_number

Estimator = TypeVar("Estimator")


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_settings(kind: type[Estimator]) -> type[Estimator]:
    """Give a class the constructor that scikit-learn expects, with its bases' parameters too."""
    return dataclass(kw_only=True, eq=False, repr=False)(kind)


def setting(
    default: float,
    *,
    images: float | None = None,
    low: float = 0,
    high: float = math.inf,
    above: bool = False,
) -> Any:
    """A numeric parameter. Where `images` gives it a second default, it starts as "auto"."""
    return field(
        default=default if images is None else "auto",
        metadata={
            "defaults": (default, default if images is None else images),
            "limits": {
                "low": low,
                "high": high,
                "above": above,
                "integer": isinstance(default, int),
            },
        },
    )


def resolve_settings(estimator: Any, end_to_end: bool) -> dict[str, float]:
    """The checked value of each numeric parameter, with "auto" replaced."""
    resolved = {}
    for parameter in fields(estimator):
        if parameter.metadata:
            value = getattr(estimator, parameter.name)
            check_number(parameter.name, value, auto=True, **parameter.metadata["limits"])
            default = parameter.metadata["defaults"][end_to_end]
            resolved[parameter.name] = default if value == "auto" else type(default)(value)
    return resolved
