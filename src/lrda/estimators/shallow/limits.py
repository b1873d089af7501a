"""The sizes beyond which a shallow method refuses, before it allocates anything."""

from lrda.errors import InputError

MAX_CELLS = 1_000_000_000
"""Rows x columns of both domains, which are held dense in a few copies."""
MAX_SMALLER_SIDE = 16_384
"""The smaller of rows and columns: the side of the matrix that is decomposed."""
MAX_PAIRS = 50_000_000_000
"""Pairs of rows that a neighbour search compares, where no tree can serve."""
MAX_PLAN_PAIRS = 50_000_000
"""Source x target rows of a transport plan. About six such float64 matrices exist at once."""
MAX_PAIRWISE_ROWS, MAX_PAIRWISE_CLASSES = 20_000, 200
"""Of the one-vs-one SVM, whose time is quadratic in the rows and size quadratic in the classes."""

_ADVICE = "Use a sample of the data, or the method 'lrda', which has no such limit."


def check_pairs(method: str, n_left: int, n_right: int, max_pairs: int = MAX_PAIRS) -> None:
    """Raise an InputError if comparing every one of some rows with all of others is too much."""
    if n_left * n_right > max_pairs:
        raise InputError(
            f"{method} compares rows pair by pair, and takes at most {max_pairs:,} pairs; "
            f"got {n_left:,} x {n_right:,} rows. {_ADVICE}"
        )


def check_dense_size(method: str, n_rows: int, n_columns: int) -> None:
    """Raise an InputError if both domains together are too large to hold or to decompose."""
    if n_rows * n_columns > MAX_CELLS or min(n_rows, n_columns) > MAX_SMALLER_SIDE:
        raise InputError(
            f"{method} holds the data dense, and takes at most {MAX_CELLS:,} values, with at most "
            f"{MAX_SMALLER_SIDE:,} rows or columns, whichever are fewer; got {n_rows:,} rows x "
            f"{n_columns:,} columns. {_ADVICE}"
        )


def check_pairwise_size(n_rows: int, n_classes: int) -> None:
    """Raise an InputError if the source is too large for the one-vs-one SVM."""
    if n_rows > MAX_PAIRWISE_ROWS or n_classes > MAX_PAIRWISE_CLASSES:
        raise InputError(
            f'classifier="svm-ovo" takes at most {MAX_PAIRWISE_ROWS:,} source rows and '
            f'{MAX_PAIRWISE_CLASSES} classes; got {n_rows:,} and {n_classes}. Use "svm".'
        )
