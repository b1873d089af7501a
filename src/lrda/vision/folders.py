"""Finding the images in a folder, and their labels in its folder names."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lrda.errors import InputError

# HEIC and AVIF are listed so that they are named as unreadable, not passed over in silence.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".heic", ".heif", ".avif"),
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}


@dataclass(frozen=True)
class ImageList:
    """The images under one folder."""

    root: Path
    paths: list[str]
    """Relative to `root`, with forward slashes, sorted."""
    labels: list[str | None] | None
    """None without class folders. A single None marks an image outside all of them."""

    @property
    def files(self) -> list[Path]:
        return [self.root / path for path in self.paths]


def find_images(
    folder: str | os.PathLike[str], *, classes: Iterable[object] | None = None
) -> ImageList:
    """List the images under `folder` at any depth, without hidden files.

    Parameters
    ----------
    folder : path
        A folder, or a single image.
    classes : labels, optional
        For a target, the source's classes. The labels are then the level of folders that bears
        these names, and None if no level does. Otherwise they are the first level that branches,
        passing over a split into train, val and test.

    Examples
    --------
    >>> images = find_images("catalogue")  # doctest: +SKIP
    >>> images.paths[0], images.labels[0]  # doctest: +SKIP
    ('bike/001.jpg', 'bike')
    """
    root = Path(folder)
    if root.is_file() and _is_image(root.name):
        return ImageList(root.parent, [root.name], None)
    if not root.is_dir():
        problem = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"The image folder {root} {problem}.")
    paths = sorted(_walk(root, "", frozenset()))
    if not paths:
        raise InputError(f"{root} holds no JPEG, PNG, WebP, TIFF, BMP or GIF image.")
    # macOS spells accents as separate characters; the same class must get the same name.
    folders = [tuple(unicodedata.normalize("NFC", path).split("/")[:-1]) for path in paths]
    distinct = set(folders) - {()}
    level = _branching_level(distinct) if classes is None else _named_level(distinct, classes)
    if level is None:
        return ImageList(root, paths, None)
    return ImageList(root, paths, [f[level] if len(f) > level else None for f in folders])


def _is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def _walk(folder: Path, prefix: str, parents: frozenset[Path]) -> Iterator[str]:
    """Follows links, except those that lead back to a folder above."""
    real = folder.resolve()
    if real in parents:
        return
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, f"{prefix}{entry.name}/", parents | {real})
        elif _is_image(entry.name):
            yield prefix + entry.name


def _names_by_level(folders: set[tuple[str, ...]]) -> list[set[str]]:
    depth = max(map(len, folders), default=0)
    return [{f[level] for f in folders if len(f) > level} for level in range(depth)]


def _branching_level(folders: set[tuple[str, ...]]) -> int | None:
    levels = _names_by_level(folders)
    for level, names in enumerate(levels):
        is_split = {name.lower() for name in names} <= _SPLITS
        if level == len(levels) - 1 or (len(names) > 1 and not is_split):
            return level
    return None


def _named_level(folders: set[tuple[str, ...]], classes: Iterable[object]) -> int | None:
    known = {str(name) for name in classes}
    matches = [len(names & known) for names in _names_by_level(folders)]
    return matches.index(max(matches)) if any(matches) else None
