"""Writing a Parquet file piece by piece."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from lrda.errors import InputError


@contextmanager
def writing_parquet(path: Path) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Yield a function that appends rows. Polars cannot append, so the pieces wait on disk."""
    with TemporaryDirectory(prefix=f"{path.name}.", dir=path.parent) as folder:
        parts: list[Path] = []
        schema = None

        def write(piece: pl.DataFrame) -> None:
            nonlocal schema
            schema = schema or piece.schema
            try:
                piece.cast(schema).write_parquet(content := io.BytesIO())
            except pl.exceptions.PolarsError as error:
                raise InputError(f"The parts of the table differ in type ({error}).") from None
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            parts[-1].write_bytes(content.getbuffer())

        yield write
        if len(parts) == 1:
            parts[0].replace(path)
            return
        try:
            pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(path)
        except pl.exceptions.ComputeError as error:  # That is how a full disk shows.
            raise OSError(str(error)) from None
