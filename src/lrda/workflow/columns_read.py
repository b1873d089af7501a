"""What was made of a table's columns, so that a wrong guess cannot pass unseen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from lrda.files import Dataset, StoredRows
from lrda.tables.stored import schema_of


@dataclass(frozen=True)
class ColumnsRead:
    label: str | None
    """The column of the labels, if they came from one."""
    n_numbers: int
    n_categories: int
    n_dates: int
    n_texts: int
    encoder: str | None
    """The name of the sentence encoder, if there is text."""
    n_gaps: int | None
    """In all inputs. None if one is read in blocks."""
    left_out: dict[str, str]
    """The reason for each column."""


def columns_read(model: Any, datasets: Sequence[Dataset]) -> ColumnsRead | None:
    """None for images. The first dataset sets the columns."""
    first, encoding = datasets[0], model.encoding_
    if first.images is not None:
        return None
    kinds = Counter(encoding.kinds.values()) if encoding else Counter(number=first.X.shape[1])
    left_out = {name: why for each in datasets[::-1] for name, why in each.left_out.items()}
    left_out |= encoding.left_out if encoding else {}
    is_stored = any(isinstance(each.X, StoredRows) for each in datasets)
    return ColumnsRead(
        first.label_column,
        kinds["number"],
        kinds["category"],
        kinds["date"],
        kinds["text"],
        ((encoding and encoding.text_encoder) or {}).get("name"),
        None if is_stored else sum(_count_gaps(each.X) for each in datasets),
        left_out,
    )


def _count_gaps(X: Any) -> int:
    if schema_of(X) is not None:
        return sum(X.null_count().row(0))
    return 0 if sparse.issparse(X) else int(np.isnan(X).sum())
