"""Frozen dataclasses that a model file can hold, each under a tag of its own.

The file names the tag and the fields, so a record's class can be renamed or moved freely.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import dataclass_transform

_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


@dataclass_transform(frozen_default=True)
def record[Kind: type](tag: str) -> Callable[[Kind], Kind]:
    """Make a class a frozen dataclass that is stored under `tag`.

    Once a model with this tag is released, changing the tag or a field needs a migration.
    """

    def register(kind: Kind) -> Kind:
        # A module that is reloaded defines its classes a second time.
        if _place(_CLASSES.get(tag, kind)) != _place(kind):
            raise TypeError(f"The tag {tag!r} already belongs to {_place(_CLASSES[tag])}.")
        dataclass(frozen=True)(kind)
        _CLASSES[tag], _TAGS[kind] = kind, tag
        return kind

    return register


def tag_of(value: object) -> str | None:
    """None for anything but a record. A subclass does not inherit a tag."""
    return _TAGS.get(type(value))


def record_class(tag: str) -> type | None:
    """The class with this tag, if its module has been imported."""
    return _CLASSES.get(tag)


def _place(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
