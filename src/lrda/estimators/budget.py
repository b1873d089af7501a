"""The limits of `LRDA`, and how it divides its memory."""

import re
from dataclasses import dataclass, replace

from lrda.errors import InputError

MAX_ROWS = 1_000_000_000
MAX_DENSE_COLUMNS = 200_000
MAX_COLUMNS = 20_000_000
MAX_CLASSES = 5_000

_SAMPLE_ROWS = 8192
_SAMPLE_ROWS_A_CLASS = 16
_MIN_SAMPLE_ROWS = 200
_TABLE_SOURCE_ROWS = 100_000
_TABLE_TARGET_ROWS = 4096
_BLOCK_ROWS = {False: 4096, True: 65_536}  # by whether a GPU works on them
_LEAST_ROWS_A_THREAD = 1024
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_UNITS |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


@dataclass(frozen=True)
class Budget:
    sample_rows: int
    """Of each domain, for the rounds."""
    table_source_rows: int
    """Of each source of a table. Trees learn from rows, not from moments, so they get more."""
    table_target_rows: int
    block_rows: int
    n_threads: int
    proba_rows: int
    """The most target rows whose probabilities are kept."""

    def with_samples_of(self, n_rows: int) -> Budget:
        return replace(self, sample_rows=n_rows, table_source_rows=n_rows, table_target_rows=n_rows)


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
    memory: object,
    shape: tuple[int, int],
    row_values: int,
    n_classes: int,
    n_domains: int,
    *,
    on_gpu: bool,
    n_cores: int,
) -> Budget:
    """Divide `memory`, for rows that each store `row_values` numbers."""
    total = parse_bytes(memory)
    # A row in the rounds: copies of its values, its kernel features, and its soft labels.
    row_bytes = 4 * (3 * row_values + 2500 + 10 * n_classes)
    affordable = int(0.7 * total) // (row_bytes * n_domains)
    if affordable < (least := min(shape[0], max(_MIN_SAMPLE_ROWS, 2 * n_classes))):
        needed = least * row_bytes * n_domains / 0.7e6
        raise InputError(
            f"memory={memory!r} is too little for this data: give {needed + 1:.0f}MB or more."
        )
    # A table's row, always dense: its values in double precision under several corrections.
    table_row_bytes = 4 * (16 * max(row_values, shape[1]) + 40 * n_classes + 200)
    table_rows = max(int(0.7 * total) // (table_row_bytes * n_domains), least)
    rows_at_once = affordable // 2 + 1
    n_threads = 1 if on_gpu else max(min(n_cores, rows_at_once // _LEAST_ROWS_A_THREAD), 1)
    return Budget(
        sample_rows=min(affordable, max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_CLASS * n_classes)),
        table_source_rows=min(table_rows, _TABLE_SOURCE_ROWS),
        table_target_rows=min(table_rows, affordable, _TABLE_TARGET_ROWS),
        block_rows=min(rows_at_once // n_threads, _BLOCK_ROWS[on_gpu]),
        n_threads=n_threads,
        proba_rows=max(total // 4 // (4 * n_classes), affordable),
    )
