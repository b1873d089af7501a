"""Declaring a method's parameters as fields, and checks whose messages name the parameter."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Integral, Real
from typing import Any, dataclass_transform

from lrda.errors import InputError


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_parameters[Method: type](method: Method) -> Method:
    """Write the constructor from the fields of the class and its bases, as scikit-learn wants."""
    return dataclass(kw_only=True, eq=False, repr=False)(method)  # type: ignore[return-value]


def checked(default: object, check: Callable[[str, Any], object], **metadata: Any) -> Any:
    """A parameter whose name and value `check_parameters` passes to `check`."""
    return field(default=default, metadata={"check": check, **metadata})


def number(
    default: float | str,
    low: float = 0,
    high: float = math.inf,
    *,
    images: float | None = None,
    integer: bool = False,
    above: bool = False,
) -> Any:
    """A parameter for `check_number`. With a second default for `images`, it starts as "auto"."""
    start = default if images is None else "auto"
    check = partial(
        check_number, low=low, high=high, integer=integer, above=above, auto=start == "auto"
    )
    defaults = {False: default, True: default if images is None else images}
    return checked(start, check, defaults=defaults)


def count(default: int | str, low: int = 1, *, images: int | None = None) -> Any:
    """A parameter that is an integer."""
    return number(default, low, images=images, integer=True)


def choice(default: object, choices: Collection[object]) -> Any:
    """A parameter that is one of `choices`."""
    return checked(default, partial(check_choice, choices=choices))


def positional(parameter: Any) -> Any:
    """A parameter that may also be given without its name."""
    parameter.kw_only = False
    return parameter


def check_parameters(method: Any, **instead: Any) -> None:
    """Raise on the first parameter that cannot be used. Values in `instead` replace its own."""
    values = method.get_params(deep=False) | instead
    for parameter in fields(method):
        if check := parameter.metadata.get("check"):
            check(parameter.name, values[parameter.name])


def resolve_numbers(method: Any, *, on_images: bool) -> dict[str, float]:
    """Check all parameters, and give each `number` as a plain value, with "auto" replaced."""
    defaults = {
        parameter.name: parameter.metadata["defaults"][on_images]
        for parameter in fields(method)
        if "defaults" in parameter.metadata
    }
    given = {name: getattr(method, name) for name in defaults}
    automatic = {name: defaults[name] for name, value in given.items() if _is_auto(value)}
    check_parameters(method, **automatic)
    return {name: type(defaults[name])(value) for name, value in (given | automatic).items()}


def _is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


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
    if auto and _is_auto(value):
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
