"""A user's table with all its columns, written again piece by piece."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from lrda.atomic import replacing
from lrda.errors import InputError
from lrda.files.parquet_writer import writing_parquet
from lrda.files.places import Place
from lrda.files.predictions import separator_for
from lrda.files.spreadsheet import as_text


@dataclass(frozen=True)
class Style:
    """How a text file is written."""

    has_header: bool = True
    has_decimal_commas: bool = False
    was_text_file: bool = False
    """Its text then stays as typed. Any other is kept from running as a formula."""


def check_columns(path: Place, cells: pl.DataFrame) -> None:
    """Refuse columns that the format of `path` cannot hold."""
    for name, dtype in cells.schema.items():
        if separator_for(path) and (dtype.is_nested() or dtype in (pl.Binary, pl.Duration)):
            raise InputError(
                f"{path} cannot hold the column {name!r}, of type {dtype}. Use .parquet."
            )


def write_pieces(path: Place, pieces: Iterable[pl.DataFrame], style: Style) -> None:
    """Write CSV, TSV or Parquet. The file appears whole or not at all."""
    with replacing(path) as temporary:
        if separator := separator_for(path):
            _write_text(temporary, pieces, separator, style)
        else:
            with writing_parquet(temporary) as write:
                for piece in pieces:
                    write(piece)


def _write_text(path: Path, pieces: Iterable[pl.DataFrame], separator: str, style: Style) -> None:
    if style.has_decimal_commas and separator == ",":
        separator = ";"
    with path.open("wb") as file:
        for at, piece in enumerate(pieces):
            if not style.was_text_file:
                piece = pl.DataFrame(list(map(_without_formulas, piece)))
            if style.has_decimal_commas:
                piece = piece.with_columns(
                    pl.selectors.float().cast(pl.String).str.replace(".", ",", literal=True)
                )
            piece.write_csv(file, separator=separator, include_header=style.has_header and not at)


def _without_formulas(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = [cell and as_text(cell) for cell in column.cast(pl.String)]
        return pl.Series(as_text(column.name), cells, pl.String)
    return column.alias(as_text(column.name))
