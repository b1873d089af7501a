"""AnnData's .h5ad files: a row for each cell, and a column for each gene."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from lrda.errors import InputError, require_extra
from lrda.files.dataset import Dataset, Roles
from lrda.files.labels import labels_as_text
from lrda.tables.names import LABEL, first_match, listed, made_unique, matcher


def read_h5ad(path: Path, part: str | None, roles: Roles) -> Dataset:
    """Labels, ids and domains come from `obs`. `part` names a layer, an `obsm` entry or "raw"."""
    require_extra("anndata", "Reading .h5ad")
    import anndata

    try:
        with warnings.catch_warnings(action="ignore"):  # about old layouts and repeated names
            data = anndata.read_h5ad(path)
    except MemoryError:
        raise
    except Exception as error:  # h5py and anndata raise all sorts on a damaged file.
        raise InputError(f"{path} is not an .h5ad file, or is damaged ({error}).") from None
    matrices = {name: (matrix, None) for name, matrix in data.obsm.items()}
    matrices |= {name: (matrix, data.var_names) for name, matrix in data.layers.items() if name}
    if data.raw is not None:
        matrices["raw"] = data.raw.X, data.raw.var_names
    if data.X is not None:
        matrices["X"] = data.X, data.var_names
    if (chosen := first_match([part or "X"], matrices)) is None:
        raise InputError(f"{path} has no matrix {part or 'X'!r}. It has {listed([*matrices])}.")
    X, genes = matrices[chosen]

    def column(name: str | None) -> tuple[str | None, np.ndarray | None]:
        if (found := first_match([name or ""], data.obs.columns)) is None:
            return None, None
        cells: Any = data.obs[found]  # A file that is read whole gives a pandas series.
        return found, labels_as_text(cells.to_numpy(object, na_value=None))

    label, y = column(roles.label or LABEL)
    ids = column(roles.id)[1]
    dataset = Dataset(
        f"{path}:{part}" if part else str(path),
        sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X),
        y,
        data.obs_names.to_numpy(object) if ids is None else ids,
        None if genes is None else made_unique(genes),
        label_column=label,
        domains=column(roles.domain)[1],
        weights=column(roles.weight)[1],
        columns=list(data.obs.columns),
    )
    names = dataset.feature_names or ()
    ignored = set(map(matcher(names), roles.ignore)) if roles.ignore else set()
    kept = [at for at, name in enumerate(names) if name not in ignored]
    return dataset.with_columns(kept) if names else dataset
