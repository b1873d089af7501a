"""Recognising columns and variables by name, however they are spelled."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache

LABEL = "label"
ID_NAMES = ("id", "ids", "path", "paths", "filepath", "filename", "file", "image")
IMAGE_PATH = r"(?i)\.(jpe?g|jfif|png|webp|tiff?|bmp|gif)$"
MISSING_MARKS = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-")

_ID = re.compile(
    r"(?i:^(unnamed: \d+|__index_level_\d+__)$|(^|[\W_])(uu)?id$|^id[\W_])|[a-z]I[dD]$"
)
_PERHAPS_ID = (*ID_NAMES, "index", "idx", "key", "row", "no", "nr", "#", "name")


@lru_cache(maxsize=65_536)
def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores or Unicode form."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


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


def listed(names: Sequence[object], most: int = 6) -> str:
    """The first few names, quoted, for a message."""
    shown = ", ".join(repr(str(name)) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
