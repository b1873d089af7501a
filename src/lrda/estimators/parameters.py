"""Checks of hyper-parameters, with messages that name the parameter."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from lrda.errors import InputError


def check_number(
    name: str,
    value: object,
    low: float = 0,
    high: float = math.inf,
    *,
    integer: bool = False,
    above: bool = False,
    auto: bool = False,
) -> None:
    """Require low <= value <= high (`above`: low < value), or "auto" where that is allowed."""
    if auto and isinstance(value, str) and value == "auto":
        return
    if isinstance(value, Integral if integer else Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high and not (above and number == low):
            return
    kind = "an integer" if integer else "a number"
    bounds = f"above {low:g}" if above else f"of at least {low:g}"
    if high < math.inf:
        bounds += f" and at most {high:g}"
    alternative = '"auto" or ' if auto else ""
    raise InputError(f"{name} must be {alternative}{kind} {bounds}; got {value!r}.")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Require one of `choices`."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
