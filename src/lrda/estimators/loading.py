"""From a model file to a fitted method. It builds only records, and runs no code from the file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lrda.errors import InputError
from lrda.estimators.migration import from_format_1
from lrda.estimators.registry import saved_class
from lrda.estimators.storage import FORMAT_VERSION, read
from lrda.estimators.trees import StoredRecord, map_records
from lrda.records import record_class


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this version of lrda or an earlier one."""
    return _load(path, lambda version, method: saved_class(method))


def load_to_predict(path: str | os.PathLike[str]) -> Any:
    """Like `load`, but an `LRDA` of today's format comes as the lighter `SavedLRDA`."""
    from lrda.estimators.labeller import SavedLRDA

    def kind(version: int, method: str) -> type:
        return SavedLRDA if (version, method) == (FORMAT_VERSION, "lrda") else saved_class(method)

    return _load(path, kind)


def _load(path: str | os.PathLike[str], kind_of: Callable[[int, str], type]) -> Any:
    try:
        version, stored = read(Path(path))
        # Importing the method first also imports every record that it stores.
        kind = kind_of(version, stored.method)
        if version == 1:
            stored = from_format_1(stored)
        model = kind(**map_records(stored.parameters, _build))
        model.__dict__.update(map_records(stored.fitted, _build))
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} holds a model that this lrda cannot read: {error}") from None
    return model


def _build(stored: StoredRecord) -> object:
    if (kind := record_class(stored.tag)) is None:
        raise TypeError(f"unknown record {stored.tag!r}")
    return kind(**stored.fields)
