"""The svmlight (libsvm) format: a label, then index:value pairs."""

import re
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse

from lrda.errors import InputError
from lrda.files.dataset import Dataset, Layout
from lrda.files.labels import labels_as_text

SUFFIXES = (".svm", ".svmlight", ".libsvm")
_ROW = re.compile(rb"^[-+.\deE]+[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\deE]+(\s+\d+:|\s*(#|$))", re.M)


def looks_like_svmlight(path: Path) -> bool:
    """For the many such files that are named .txt, or have no suffix."""
    with path.open("rb") as file:
        return bool(_ROW.search(file.read(4096)))


def read_svmlight(path: Path, like: Layout | None) -> Dataset:
    """A file states neither its width nor whether it counts from 0, so it follows `like`."""
    from sklearn.datasets import load_svmlight_file

    try:
        stored, y = load_svmlight_file(str(path), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is not in svmlight format, where each line is like '1 3:0.5 7:2' ({error})."
        ) from None
    like = like or Layout()
    first = like.first_index
    if first is None:
        first = 0 if (stored.indices == 0).any() else 1
    X = sparse.csr_array(stored)[:, first:]
    # Columns that an svmlight source never uses are zero there, so there is nothing to learn.
    if like.width and (X.shape[1] < like.width or like.first_index is not None):
        X.resize((X.shape[0], like.width))
    if dropped := stored.nnz - X.nnz:
        warnings.warn(
            f"{path}: left out {dropped} values at indices outside the source's.", stacklevel=2
        )
    # The format needs a label on every line, so unlabelled files hold zeros.
    labels = labels_as_text(y) if y.any() else None
    return Dataset(str(path), X, labels, np.arange(X.shape[0]), first_index=first)
