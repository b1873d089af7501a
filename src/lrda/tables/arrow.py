"""Arrow data as Polars frames, including the types that Polars lacks."""

import json
import re
import uuid
from datetime import timedelta
from typing import Any

import polars as pl
from arro3.core import ChunkedArray, DataType, Schema, Table

_PLAIN = ("string", "large_string", "string_view", "bool", "int32", "int64", "float32", "float64")
_PLAIN_TYPES = {getattr(DataType, name)() for name in _PLAIN}


def from_arrow(data: Any, *, only_text_has_levels: bool = False) -> pl.DataFrame:
    """A table or batch of any Arrow library. In Parquet, `only_text_has_levels`."""
    table = Table.from_arrow(data)
    odd = odd_columns(table.schema)
    changed = {name: series_from_arrow(table[name], only_text_has_levels) for name in odd}
    if len(odd) == table.num_columns:
        return pl.DataFrame(changed)
    if not odd:
        return pl.DataFrame(table)
    plain = pl.DataFrame(table.drop_columns(odd)).to_dict()
    return pl.DataFrame(
        {name: (changed if name in changed else plain)[name] for name in table.column_names}
    )


def odd_columns(schema: Schema) -> list[str]:
    """Those that Polars may not take as they are."""
    fields = map(schema.field, range(len(schema)))
    return [field.name for field in fields if field.type not in _PLAIN_TYPES or _extension(field)]


def series_from_arrow(data: Any, only_text_has_levels: bool = False) -> pl.Series:
    """In a type that Polars knows and that holds the same."""
    column: Any = ChunkedArray.from_arrow(data)
    kind = column.type
    if _extension(column.field) == "arrow.uuid":
        return pl.Series(
            [cell and str(uuid.UUID(bytes=cell)) for cell in column.to_pylist()], dtype=pl.String
        )
    if DataType.is_dictionary(kind):
        values = series_from_arrow(column.cast(kind.value_type))
        if values.dtype == pl.String or only_text_has_levels:
            return values.cast(pl.Categorical) if values.dtype == pl.String else values
        return pl.Series(
            [cell if cell is None else str(cell) for cell in values], dtype=pl.Categorical
        )
    if DataType.is_timestamp(kind) and kind.tz:
        return _local_times(column)
    if DataType.is_decimal(kind):
        # As text, long ids keep their digits.
        texts = pl.Series(column.cast(DataType.string()))
        return texts.cast(pl.Float64) if texts.str.contains(".", literal=True).any() else texts
    # The cast also drops an extension type.
    return pl.Series(column.cast(DataType.float32() if DataType.is_float16(kind) else kind))


def stored_index(schema: Any) -> list[str]:
    """The columns in which pandas or Dask has saved an index."""
    return [index for index in index_notes(schema) if index in schema.names]


def index_notes(schema: Any) -> list[Any]:
    """What pandas notes of each level of an index: its column's name, or its range."""
    notes = Schema.from_arrow(schema).metadata.get(b"pandas", b"{}")
    return json.loads(notes).get("index_columns", [])


def _extension(field: Any) -> str:
    return field.metadata.get(b"ARROW:extension:name", b"").decode()


def _local_times(column: Any) -> pl.Series:
    zone = column.type.tz
    utc = pl.Series(column.cast(DataType.timestamp(column.type.time_unit)))
    # Polars knows zones only by name.
    if offset := re.fullmatch(r"([-+])(\d\d):?(\d\d)?", zone):
        sign, hours, minutes = offset.groups("0")
        return utc + timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
    return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
