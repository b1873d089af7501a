"""Recognising columns and variables by name, however they are spelled."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache

LABEL = "label"
ID_NAMES = ("id", "ids", "path", "paths", "filepath", "filename", "file", "image")
IMAGE_PATH = r"(?i)\.(jpe?g|jfif|png|webp|tiff?|bmp|gif)$"
MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-")
NO_LABEL_MARKS = (
    *MISSING_MARKS,
    "-1",
    "-1.0",
    "unlabeled",
    "unlabelled",
    "unknown",
    "unassigned",
    "missing",
    "tbd",
    "todo",
)
"""What people write on a target row that has no label, where the source has no such class."""

# What pandas, Dask, R and databases call an index that was saved as a column.
_INDEX = r"unnamed: [\d.]+|__\w*index\w*__|\.\.\.\d+|row[\W_]?(number|num|no|nr|index|names?)"
_ID = re.compile(rf"(?i:^({_INDEX})$|(^|[\W_])(uu)?id$|^id[\W_])|[a-z]I[dD]$")
_PERHAPS_ID = (*ID_NAMES, "index", "idx", "level0", "key", "row", "no", "nr", "#", "name")


@lru_cache(maxsize=65_536)
def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores or Unicode form."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def spelling_key(text: str) -> Hashable:
    """Equal for "Cat" and "cat", and for the "007", "7" and "7.0" that programs make of 007."""
    plain = unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")
    try:
        number = Decimal(plain)
    except InvalidOperation:
        return plain
    return number if number.is_finite() else plain


@lru_cache(maxsize=65_536)
def is_id_name(name: str) -> bool:
    """Whether a column of this name identifies something instead of describing it."""
    return bool(_ID.search(name))


def may_be_id_name(name: str) -> bool:
    """Also true for names that features have too, like "NO" the gas or "name" the word."""
    return is_id_name(name) or name_key(name) in _PERHAPS_ID


def matcher(
    known: Iterable[str], key: Callable[[str], Hashable] = name_key
) -> Callable[[str], str | None]:
    """A function that finds a name among `known`: as spelled, or else as the only one like it."""
    exact = set(known)
    alike = defaultdict(list)
    for name in exact:
        alike[key(name)].append(name)

    def match(name: str) -> str | None:
        if name in exact:
            return name
        found = alike.get(key(name), ())
        return found[0] if len(found) == 1 else None

    return match


def first_match(wanted: Iterable[str], known: Iterable[str]) -> str | None:
    """The first of `wanted` that is among `known`, as it is spelled there."""
    return next(filter(None, map(matcher(known), wanted)), None)


def placeholders(n_columns: int) -> list[str]:
    """What columns are called that have no names, and so are matched by position."""
    return [f"column {number}" for number in range(1, n_columns + 1)]


def made_unique(names: Iterable[str]) -> list[str]:
    """A name's repeats get a suffix, as in pandas: a, a.1, a.2."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return unique


def listed(names: Sequence[object], most: int = 6) -> str:
    """The first few names, quoted, for a message."""
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def listed_by_reason(reasons: Mapping[str, str]) -> str:
    """Columns for a message, as in "'a', 'b' (id); 'c' (empty)"."""
    groups = defaultdict(list)
    for name, reason in reasons.items():
        groups[reason].append(name)
    return "; ".join(f"{listed(names)} ({reason})" for reason, names in groups.items())
