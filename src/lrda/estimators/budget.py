"""The limits of `LRDA`, and how it divides its memory."""

import re
from dataclasses import dataclass

from lrda.errors import InputError

MAX_ROWS = 1_000_000_000
MAX_DENSE_COLUMNS = 200_000
MAX_COLUMNS = 20_000_000
MAX_CLASSES = 5_000

_SAMPLE_ROWS = 8192
_SAMPLE_ROWS_A_CLASS = 16
_MIN_SAMPLE_ROWS = 200
_BLOCK_ROWS = {False: 4096, True: 65_536}  # by whether a GPU works on them
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


@dataclass(frozen=True)
class Budget:
    sample_rows: int
    """Of each domain, for the rounds."""
    block_rows: int
    proba_rows: int
    """The most target rows whose probabilities are kept."""


def parse_bytes(memory: object) -> int:
    """The bytes in 500_000_000, "500MB" or "2 GiB"."""
    match = re.fullmatch(r"(\d+(?:\.\d*)?)\s*([kmgt]i?)?b?", str(memory).strip().lower())
    if not match:
        raise InputError(f'memory must be a size such as "500MB" or "2GiB"; got {memory!r}.')
    return int(float(match[1]) * _UNITS[match[2] or ""])


def check_limits(n_rows: int, n_columns: int, n_classes: int, *, dense: bool) -> None:
    for found, limit, what in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_DENSE_COLUMNS if dense else MAX_COLUMNS, "columns"),
        (n_classes, MAX_CLASSES, "classes"),
    ):
        if found > limit:
            hint = " Is the label an id or a measurement?" if what == "classes" else ""
            raise InputError(f"The data has {found:,} {what}; LRDA takes at most {limit:,}.{hint}")


def plan(
    memory: object, n_rows: int, row_values: int, n_classes: int, n_domains: int, *, on_gpu: bool
) -> Budget:
    """Divide `memory`, for rows that each store `row_values` numbers."""
    total = parse_bytes(memory)
    # A row in the rounds: copies of its values, its kernel features, and its soft labels.
    row_bytes = 4 * (3 * row_values + 2500 + 10 * n_classes)
    affordable = int(0.7 * total) // (row_bytes * n_domains)
    if affordable < (least := min(n_rows, max(_MIN_SAMPLE_ROWS, 2 * n_classes))):
        needed = least * row_bytes * n_domains / 0.7e6
        raise InputError(
            f"memory={memory!r} is too little for this data: give {needed + 1:.0f}MB or more."
        )
    return Budget(
        sample_rows=min(affordable, max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_CLASS * n_classes)),
        block_rows=min(affordable // 2 + 1, _BLOCK_ROWS[False])
        if not on_gpu
        else _BLOCK_ROWS[True],
        proba_rows=max(total // 4 // (4 * n_classes), affordable),
    )
