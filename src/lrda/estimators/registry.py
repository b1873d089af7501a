"""Every method by name. A method's module is imported only when it is asked for."""

from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Any

from lrda.errors import InputError, require_extra
from lrda.estimators.method_names import METHODS, PLACES, SAVED, Family

if TYPE_CHECKING:
    from lrda.estimators.base import DomainClassifier


def list_methods(family: Family | None = None) -> list[str]:
    """The names that `make_method` accepts: all of them, or one family's."""
    return list(METHODS[family] if family else PLACES)


def method_class(name: str) -> type[DomainClassifier]:
    """The estimator class of a method, whatever the letter case of `name`."""
    name = name.lower()
    if name not in PLACES:
        close = get_close_matches(name, PLACES, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(f"Unknown method {name!r}. {hint}The methods: {', '.join(PLACES)}.")
    if name in METHODS["deep"]:
        require_extra("vision", f"The method {name!r}")
    return _imported(PLACES[name])


def saved_class(name: str) -> Any:
    """The estimator class that a model file names."""
    return _imported(SAVED[name]) if name in SAVED.keys() - PLACES else method_class(name)


def _imported(place: str) -> Any:
    module, _, attribute = place.partition(":")
    return getattr(import_module(f"lrda.estimators.{module}"), attribute)


# Without the quotes, `inspect.signature` would fail on a name that only type checkers import.
def make_method(name: str, **parameters: Any) -> "DomainClassifier":  # noqa: UP037
    """An unfitted estimator, for example `make_method("jda", n_components=100)`."""
    estimator = method_class(name)()
    known = estimator.get_params()
    if unknown := sorted(set(parameters) - set(known)):
        raise InputError(
            f"{name} has no parameter {unknown[0]!r}. Its parameters: {', '.join(known) or 'none'}."
        )
    return estimator.set_params(**parameters)
