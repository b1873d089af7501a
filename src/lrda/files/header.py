"""Finding where a table starts among the first rows of a file, and whether that row is a header."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from lrda.tables.names import ID_NAMES, IMAGE_PATH, MISSING_MARKS, name_key
from lrda.tables.prose import is_text_name

Head = list[list[str]]
"""The first rows that hold something. An empty cell is ""."""

_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?", re.I)
# Four words, a closing mark, or a long run of a script without spaces.
_SENTENCE = re.compile(r"^(\S+\s+){3}\S|[^\W\d_]{2}[.!。！]$|[\u0e00-\u109f\u3040-\u9fff]{7}")


def find_start(head: Head, expected: Collection[str]) -> tuple[int, bool]:
    """The first row of the table itself, and whether it is a header."""
    keys = set(map(name_key, expected))
    widths = [sum(map(bool, row)) for row in head]
    counts = Counter(widths)
    usual = max(counts, key=lambda width: (counts[width] * width, width))
    full = [at for at, width in enumerate(widths) if width >= usual]
    first_data = next((at for at in full if any(map(_is_data, head[at]))), len(head) - 1)
    known = [len(keys.intersection(map(name_key, row))) for row in head[: first_data + 1]]
    # A row of numbers may equal a few numeric column names by chance, but not most of them.
    if 2 * known[-1] <= widths[first_data] and _is_all_data(head[first_data]):
        known[-1] = 0
    start = next(at for at, width in enumerate(widths) if width >= min(usual, max(2, usual - 1)))
    # A class may be called "image" or "file", like a column.
    named = [
        at
        for at, row in enumerate(head[: len(known)])
        if known[at] and not _is_sample(row, [other for other in head if other != row], keys)
    ]
    if named:
        return max(named, key=lambda at: (known[at], widths[at], -at)), True
    below = head[start + 1 :]
    if not _is_sample(head[start], below, keys) and _is_header(head[start], below):
        return start, True
    # Short rows above are titles, unless they are data with empty cells.
    return next(at for at, row in enumerate(head) if _is_like(row, head[start])), False


def may_be_a_text(header: list[str], below: Head, expected: Collection[str]) -> bool:
    """Whether a header, such as "Terrible", may as well be the first of the sentences below."""
    keys = set(map(name_key, expected))
    return _may_be_among_sentences(header, below, keys) and not all(map(_is_plain_name, header))


def is_turned(head: Head, first_column: Iterable[object], expected: Collection[str]) -> bool:
    """Whether the names of the columns run down the first column, so that a sample is a column."""
    keys = {name_key(name) for name in expected if name not in ID_NAMES and not _is_data(name)}
    if any(keys.intersection(map(name_key, row[1:])) for row in head):
        return False
    names = [str(name).strip() for name in first_column if name not in (None, "")]
    down = len(keys.intersection(map(name_key, names)))
    if not down or len(set(names)) < len(names):
        return False
    # A header may start with the label too. It stands above the numbers, and no name in it repeats.
    for row in head:
        if name_key(row[0]) in keys:
            cells = [cell for cell in row if cell]
            return down > 1 or len(set(cells)) < len(cells)
        if sum(map(_is_data, row)) > 1:
            break
    return True


def lacks_first_name(header: list[str], below: Head) -> bool:
    """R's `write.table` gives the column of row names no header, not even an empty one."""
    names = [row[0] for row in below]
    is_one_short = all(header[:-1]) and not header[-1] and all(row[-1] for row in below)
    is_measured = any(_NUMBER.fullmatch(name) and not name.isdecimal() for name in names)
    return is_one_short and len(set(names)) == len(names) and not is_measured


def is_remark(row: list[str], others: Head) -> bool:
    """Whether a row at the edge of a table is units, a footnote or a rule, and no sample."""
    filled = [at for at, cell in enumerate(row) if cell]
    if filled == [0] and row[0] == "```":  # the end of a table copied from Markdown
        return True
    if len(row) < 3 or len(others) < 3 or any(map(_is_data, row)):
        return False
    columns = [[other[at] for other in others if other[at]] for at in filled]
    is_rule = not any(map(str.isalnum, "".join(row)))
    is_sentence = filled == [0] and " " in row[0] and " " not in "".join(columns[0])
    stands_by_numbers = all(cells and all(map(_NUMBER.fullmatch, cells)) for cells in columns)
    is_gaps = all(row[at].lower() in MISSING_MARKS for at in filled)
    if is_gaps and len(filled) == len(row):
        return False  # a sample of which nothing is known
    return is_rule or is_sentence or (stands_by_numbers and not is_gaps)


def _is_data(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or re.search(IMAGE_PATH, cell))


def _is_all_data(row: list[str]) -> bool:
    return all(map(_is_data, filter(None, row)))


def _is_like(row: list[str], data: list[str]) -> bool:
    pairs = [(cell, other) for cell, other in zip(row, data, strict=True) if cell and other]
    agrees = all(_is_data(cell) == _is_data(other) for cell, other in pairs)
    return _is_all_data(row) or (agrees and 2 * len(pairs) > sum(map(bool, data)))


def _is_sample(row: list[str], below: Head, keys: Collection[str]) -> bool:
    """Whether a row of text is like those below it, and so names no columns."""
    if _recurs(row, below):
        return True
    if not _may_be_among_sentences(row, below, keys):
        return False
    columns = zip(row, zip(*below, strict=True), strict=True)
    # A survey's questions stand above its answers.
    return any(
        (_SENTENCE.search(cell) and (len(row) == 1 or not cell.endswith("?")))
        or (cell and cell in column)
        for cell, column in columns
    )


def _may_be_among_sentences(row: list[str], below: Head, keys: Collection[str]) -> bool:
    """Whether there is a column of sentences, and no cell of `row` is clearly a column's name."""
    has_sentences = False
    for cell, column in zip(row, zip(*below, strict=True), strict=False):
        cells = list(filter(None, column))
        if not (cell and cells) or cell in cells:
            continue
        is_known = name_key(cell) in keys or (is_text_name(cell) and len(cell.split()) <= 3)
        is_above_data = not _is_data(cell) and all(map(_is_data, cells))
        # Each of these levels would come again. One that is rare leaves the question open.
        is_above_levels = len(cells) >= 10 * len(set(cells))
        if is_known or is_above_data or is_above_levels:
            return False
        has_sentences |= 2 * sum(bool(_SENTENCE.search(text)) for text in cells) > len(cells)
    return has_sentences


def _is_plain_name(cell: str) -> bool:
    return cell.isidentifier() and (cell.islower() or "_" in cell)


def _recurs(row: list[str], below: Head) -> bool:
    """Whether most cells of a row come again and again below it, as levels do and names do not."""
    columns = zip(row, zip(*below, strict=True), strict=False)
    again = [column.count(cell) > 1 for cell, column in columns if cell]
    return 2 * sum(again) > len(again)


def _is_header(row: list[str], below: Head) -> bool:
    filled = [cell for cell in row if cell]
    # pandas names columns 0, 1, 2, ... A few such cells above other whole numbers are data.
    if below and filled == [str(number) for number in range(len(filled))]:
        return len(filled) > 4 or not all(cell.lstrip("-").isdecimal() for cell in below[0] if cell)
    if not any(map(_is_data, filled)):
        return True
    return _is_scale(row, below) or any(
        cell
        and cell.lower() not in (*MISSING_MARKS, "inf")
        and not _is_data(cell)
        and _is_data(under)
        for next_row in below[:1]
        for cell, under in zip(row, next_row, strict=True)
    )


def _is_scale(row: list[str], below: Head) -> bool:
    """Whether the numbers are wavelengths, years or the like: in order, and unlike those below."""
    columns = [at for at, cell in enumerate(row) if _NUMBER.fullmatch(cell)]
    if len(columns) < 2 or len(below) < 3:
        return False
    numbers = np.array([[_as_float(cells[at]) for at in columns] for cells in (row, *below)])
    names, values, steps = numbers[0], numbers[1:], np.diff(numbers, axis=1)
    if not ((steps[0] > 0).all() or (steps[0] < 0).all()):
        return False
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_far = (names < low - 3 * (high - low)) | (names > high + 3 * (high - low))
    is_even = np.ptp(steps, axis=1) <= 1e-6 * np.abs(steps[:, 0])
    is_whole = (numbers == np.floor(numbers)).all(axis=1)
    only_first = [sign[0] and not sign[1:].any() for sign in (is_even, is_whole)]
    return bool((is_far & (low < high)).mean() > 0.6 or (len(columns) > 4 and any(only_first)))


def _as_float(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
