"""MATLAB files, from version 4 to 7.3."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lrda.errors import InputError
from lrda.files.places import Place


def read_mat(path: Place) -> dict[str, Any]:
    """The arrays and sparse matrices of a `.mat` file, without axes of length one.

    Cell arrays of text become arrays of text. A struct's fields are named `struct.field`.
    """
    import pymatreader

    if not Path(path).is_file():
        raise InputError(f"{path} does not exist.")
    try:
        variables = pymatreader.read_mat(Path(path))
    except MemoryError:
        raise
    except Exception as error:  # SciPy and h5py raise all sorts on a damaged file.
        raise InputError(f"{path} is not a MATLAB file, or is damaged ({error}).") from None
    return _arrays(variables, "")


def _arrays(variables: dict[str, Any], prefix: str) -> dict[str, Any]:
    arrays = {}
    for name, value in variables.items():
        if name.startswith(("__", "#")):
            continue
        if isinstance(value, dict):
            arrays.update(_arrays(value, f"{prefix}{name}."))
        elif isinstance(value, list):
            cells = [cell if np.isscalar(cell) else None for cell in value]
            arrays[prefix + name] = np.array(cells, dtype=object)
        elif value is not None:
            arrays[prefix + name] = value if sparse.issparse(value) else np.asarray(value)
    return arrays
