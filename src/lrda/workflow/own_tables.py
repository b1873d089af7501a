"""The file behind a target, with the cells and columns that reading it left behind."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from lrda.errors import InputError
from lrda.files import Dataset
from lrda.files.places import split_place
from lrda.files.reading import read_table
from lrda.tables.names import ID_NAMES, LABEL
from lrda.workflow.reading import Reading

if TYPE_CHECKING:
    from lrda.files.table import Table


@dataclass(frozen=True)
class Origin:
    target: Dataset
    name: str
    file: Path
    rows: np.ndarray
    """The place in the file of each of the target's rows."""

    @classmethod
    def of(cls, target: Dataset) -> Self:
        name, rows = target.part_of or (target.name, np.arange(len(target)))
        return cls(target, name, split_place(name)[0], rows)

    def table(self, reading: Reading) -> Table:
        """A text file or sheet, with the header and the rows that the target was read with."""
        target = self.target
        roles = (LABEL, target.label_column, reading.id, *ID_NAMES, *(target.feature_names or ()))
        named = [column for column in roles if column and not column.isdecimal()]
        table = read_table(self.name, named, "target")
        if target.part_of is None and table.cells.height != len(target):
            raise InputError(
                f"{self.name} had {len(target)} rows, and now has {table.cells.height}."
            )
        return table
