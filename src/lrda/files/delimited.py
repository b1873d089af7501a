"""CSV, TSV and space-separated text as a grid of cells."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from lrda.errors import InputError
from lrda.files.text import format_suffix, read_utf8
from lrda.tables.numbers import has_comma_numbers, plain_columns

_HEAD_LINES, _TOP_LINES = 60, 64
_SPACED_NUMBERS = re.compile(r"(\S+ +)?([-+]?\d[-+\d.eE]*( +|$)){2}")


@dataclass(frozen=True)
class Delimited:
    """A file's text with regular quotes. Its rows include titles, empty lines and the header."""

    path: Path
    text: bytes
    separator: str
    width: int
    starts_at_full_width: bool

    @cached_property
    def cells(self) -> pl.DataFrame:
        """Every row, as text."""
        return self._as_text(self.text)

    @cached_property
    def top(self) -> pl.DataFrame:
        """The first rows as text: enough to find the header, and to see what lies below it."""
        lines, n_rows, is_quoted = io.BytesIO(self.text), 0, False
        while n_rows < _TOP_LINES and (line := lines.readline()):
            is_quoted ^= line.count(b'"') % 2 == 1
            n_rows += not is_quoted and bool(re.search(rb"\w", line))
        end = lines.tell()
        return self.cells if end == len(self.text) else self._as_text(self.text[:end])

    def with_numbers(
        self, first_row: int, as_typed: Collection[int]
    ) -> tuple[pl.DataFrame, bool] | None:
        """The rows from one in `top` on, and whether they have decimal commas.

        Columns that start with plain numbers are parsed at once, which halves the time; those
        `as_typed` stay text. None wherever reading `cells` could give anything else.
        """
        top, may_have_commas = self.top, self.separator != "," and b"." not in self.text
        plain, has_commas = plain_columns(top[first_row:], as_typed, may_have_commas)
        if not plain.any() or top is vars(self).get("cells"):
            return None
        n_lines = first_row + sum(
            cell.count("\n") for cell in chain(*top[:first_row].rows()) if cell
        )
        types = (pl.Float64 if is_plain else pl.String for is_plain in plain)
        padding = b"\n" if self.text.startswith(b"x") else b""  # as in `_as_text`
        try:
            cells = pl.read_csv(
                padding + self.text,
                has_header=False,
                separator=self.separator,
                skip_lines=len(padding) + n_lines,
                schema=dict(zip(top.columns, types, strict=True)),
                decimal_comma=has_commas,
            )
        except pl.exceptions.PolarsError:
            return None
        columns = cells.get_columns()
        if not math.isfinite(pl.concat([columns[at] for at in np.flatnonzero(plain)]).sum()):
            return None
        # A table has one decimal mark, so its numbers are judged together.
        others = [at for at in np.flatnonzero(~plain) if not (has_commas and at in as_typed)]
        has_commas_in_cells = self.separator != "," or b'"' in self.text or not self.text.isascii()
        if has_commas_in_cells and any(has_comma_numbers(columns[at]) for at in others):
            return None
        return cells, has_commas

    def _as_text(self, text: bytes) -> pl.DataFrame:
        separator, width = self.separator, self.width
        # Polars takes the width from the first line, which may be a title, and "x^" there for zlib.
        sets_width = re.match(rb"[!-wyz]", text) and self.starts_at_full_width
        own_header = f"{separator.join(map(str, range(width)))}\n".encode()
        parse = partial(
            pl.read_csv,
            text if sets_width else own_header + text,
            has_header=not sets_width,
            separator=separator,
            infer_schema=False,
        )
        try:
            return parse()
        except pl.exceptions.PolarsError:
            _refuse_long_rows(text.decode(), separator, width, self.path)
            return parse(truncate_ragged_lines=True)


def read_delimited(path: Path) -> Delimited:
    text = read_utf8(path)
    head = _head(text)
    separator = _find_separator(head, spaces=format_suffix(path) not in (".csv", ".tsv"))
    if separator == " ":
        text = re.sub(rb"(?m)^ +| +$| (?= )", b"", text)
        head = _head(text)
    if not _has_regular_quotes(text, separator):
        text = _requoted(text.decode(), separator, path).encode()
    width = max(line.count(separator) for line in head) + 1
    return Delimited(path, text, separator, width, head[0].count(separator) + 1 == width)


def _refuse_long_rows(text: str, separator: str, width: int, path: Path) -> None:
    for row, line in enumerate(re.sub('"[^"]*"', "x", text).split("\n"), start=1):
        if (n_cells := line.rstrip(separator + " ").count(separator) + 1) > width:
            raise InputError(
                f"{path}, row {row} has {n_cells} cells, but the first rows have {width}. "
                "Quote text that holds the separator."
            )


def _head(text: bytes) -> list[str]:
    """The first lines that hold something, without their quoted parts."""
    matches = (re.search(r"[\S\t].*", line.decode()) for line in io.BytesIO(text))
    first = "\n".join(match[0] for match in islice(filter(None, matches), _HEAD_LINES))
    return re.sub(r'"(?<![^\s,;|]")[^"]*"', "x", first).split("\n")


def _find_separator(head: list[str], spaces: bool) -> str:
    """The one that cuts most lines into equally many cells. A tie goes against the comma."""

    def agreeing_lines(separator: str) -> int:
        counts = Counter(line.count(separator) for line in head if separator in line)
        return max(counts.values(), default=0)

    best = max("\t;,|", key=agreeing_lines)
    n_agreeing = max(agreeing_lines(best), agreeing_lines(" "))
    # A sentence's commas have a space after them, and many lines have as many by chance.
    is_punctuation = best in ",;" and not re.search(rf"{best}[^\s\d]|\D{best}\d", "\n".join(head))
    if n_agreeing < (0.8 if is_punctuation else 0.5) * len(head) and _is_prose(head):
        return "\t"
    if agreeing_lines(best):
        return best
    return " " if spaces or _SPACED_NUMBERS.match(head[-1]) else ","


def _is_prose(head: list[str]) -> bool:
    words = " ".join(head).split()
    return sum(map(str.isalpha, words)) > max(len(words) / 2, 3 * len(head))


def _has_regular_quotes(text: bytes, separator: str) -> bool:
    """Whether each quote mark stands at the edge of a cell, or is doubled within a quoted one."""
    if b'"' not in text:
        return True
    codes = np.frombuffer(text, np.uint8)
    marks = np.flatnonzero(codes == ord('"'))
    # At either end of the file, clipping gives the mark itself, which passes.
    outside = codes.take(np.concatenate([marks[::2] - 1, marks[1::2] + 1]), mode="clip")
    return len(marks) % 2 == 0 and not outside.tobytes().translate(None, f'{separator}\n"'.encode())


def _requoted(text: str, separator: str, path: Path) -> str:
    """Polars takes every quote mark as quoting. People also type `5" disk` and `a, "b"`."""
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    regular = io.StringIO()
    try:
        csv.writer(regular, delimiter=separator, lineterminator="\n").writerows(reader)
    except csv.Error as error:
        raise InputError(
            f"{path} has a quote mark that is not closed properly, by line {reader.line_num} "
            f"({error})."
        ) from None
    return regular.getvalue()
