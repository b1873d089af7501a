"""The libraries that decode Parquet.

Polars is the fastest, but lacks some types, maps the whole file and holds a row group. The two
others stream page by page. PyArrow also skips groups and columns, which a cluster needs; it is too
large to require, and comes with the `dask` extra. With arro3, each pass decodes the whole file.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import polars as pl
from arro3.io import read_parquet

from lrda.errors import InputError
from lrda.tables.arrow import from_arrow, odd_columns

_BUFFER_BYTES = 2**16  # of each column
_COUNTED_ROWS = 256


class Reader(Protocol):
    def groups(self) -> tuple[list[int], int]:
        """The rows in each run that can be read by itself, and about how many values a row has."""

    def batches(self, group: int, size: int, columns: Sequence[str]) -> Iterator[Any]:
        """Arrow batches with at least these columns."""


class _Skipping:
    def __init__(self, file: Path) -> None:
        from pyarrow import parquet

        self._file = parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)

    def groups(self) -> tuple[list[int], int]:
        groups = list(map(self._file.metadata.row_group, range(self._file.num_row_groups)))
        sizes = [group.num_rows for group in groups]
        if not any(sizes):
            return sizes, 1
        first = next(group for group in groups if group.num_rows)
        n_values = sum(first.column(at).num_values for at in range(first.num_columns))
        return sizes, n_values // first.num_rows

    def batches(self, group: int, size: int, columns: Sequence[str]) -> Iterator[Any]:
        return self._file.iter_batches(size, [group], columns, use_threads=False)


class _Sequential:
    def __init__(self, file: Path) -> None:
        self._file = file

    def groups(self) -> tuple[list[int], int]:
        n_rows = n_values = 0
        for batch in read_parquet(self._file, batch_size=_COUNTED_ROWS):
            n_values = n_values or max(batch.num_columns, batch.nbytes // 8 // batch.num_rows)
            n_rows += batch.num_rows
        return [n_rows], n_values

    def batches(self, group: int, size: int, columns: Sequence[str]) -> Iterator[Any]:
        batches = read_parquet(self._file, batch_size=size)
        return (batch.select(list(columns)) for batch in batches)


def read_schema(file: Path) -> Any:
    with file.open("rb") as opened:
        pl.read_parquet_metadata(opened)  # It refuses a damaged footer, on which arro3 panics.
    return read_parquet(file).schema


def read_whole(file: Path, schema: Any) -> pl.DataFrame:
    if odd_columns(schema):
        return from_arrow(
            read_parquet(file, batch_size=2**16).read_all(), only_text_has_levels=True
        )
    with file.open("rb") as opened:
        return pl.read_parquet(opened)


def open_reader(file: Path) -> Reader:
    return (_Skipping if find_spec("pyarrow") else _Sequential)(file)


@contextmanager
def refusing_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError, InputError:
        raise
    except BaseException as error:  # The libraries raise all sorts, and a panic is no Exception.
        is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_failure or getattr(error, "errno", None):
            raise
        raise InputError(f"{file} is not a Parquet file, or is damaged ({error}).") from None
