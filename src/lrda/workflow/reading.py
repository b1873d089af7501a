"""Opening one input, be it a table or images, and turning images into features."""

import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lrda.errors import InputError
from lrda.estimators.budget import parse_bytes
from lrda.files import Dataset, Layout, Roles, StoredRows, read_dataset
from lrda.files.labels import labels_as_text, spelled_like
from lrda.files.places import Place, is_stream, split_place
from lrda.files.reading import is_table_folder
from lrda.tables.names import MISSING_MARKS, NO_LABEL_MARKS
from lrda.vision import extract_features, find_images
from lrda.vision.folders import IMAGE_SUFFIXES

CLASSIFICATION, REGRESSION = "classification", "regression"
_MOST_NAMED = 20
_DEFAULT_MEMORY = "2GiB"
_LOADED_SHARE = 1 / 8
"""Of the budget. Loading makes copies, there are several inputs, and the fit needs most."""


@dataclass(frozen=True)
class Reading(Roles):
    """How inputs are read.

    Parameters
    ----------
    label, id : str, optional
        The columns of the labels and the row names, if not `label` and `id`.
    ignore : sequence of str
        Columns that are no features.
    task : "classification" or "regression", optional
        Whether the labels are classes or numbers. By default, what they look like.
    weight : str, optional
        The source's column of row weights. It is no feature.
    domain : str, optional
        For one table that holds every domain: the column that names each row's domain.
    target_domain : str or list of str, optional
        The values of that column that are targets. The other rows are the sources.
    backbone : str, path or dict, optional
        The network for images, as in `lrda.vision.extract_features`.
    encoder : str or path, optional
        The sentence encoder for free text: a hub name or a folder. "none" leaves text out.
    device : str, optional
        Where networks and `LRDA` run. By default networks take a GPU if there is one.
    source_labels : path or list of paths, optional
        A file of labels for each source, where the source does not hold them.
    target_labels : path or list of paths, optional
        Files of target labels to train on, such as a filled-in list from `suggest`.
    use_target_labels : bool, default False
        Also train on the labels in the targets. Otherwise they only score the result.
    end_to_end : bool, default False
        Pass image paths to the method, which then trains the backbone itself.
    memory : str or int, default "2GiB"
        The budget of `LRDA`. Inputs above an eighth of it are read in blocks.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then read the blocks and the images.
    """

    _: KW_ONLY
    task: str | None = None
    backbone: Place | Mapping[str, Any] | None = None
    encoder: Place | None = None
    device: str | None = None
    source_labels: Place | Sequence[Place] | None = None
    target_labels: Place | Sequence[Place] | None = None
    use_target_labels: bool = False
    end_to_end: bool = False
    memory: str | int | None = None
    scheduler: str | None = None
    target_domain: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.task not in (None, CLASSIFICATION, REGRESSION):
            raise InputError(f"The task is {CLASSIFICATION} or {REGRESSION}, not {self.task!r}.")

    @property
    def text_encoder(self) -> str | None:
        """As the parameter `encoder` of a method."""
        name = os.fspath(self.encoder or "auto")
        return None if name.lower() == "none" else name

    @property
    def memory_bytes(self) -> int:
        return parse_bytes(self.memory or _DEFAULT_MEMORY)

    @property
    def unused_columns(self) -> list[str]:
        """Those to pass over in reading the features."""
        return [*self.ignore, *filter(None, [self.weight])]

    def paths(self, *inputs: Place | Sequence[Place] | None) -> list[Place]:
        """Everything that is read along with `inputs`, and so must not be overwritten."""
        backbone = None if isinstance(self.backbone, Mapping) else self.backbone
        groups = (*inputs, self.source_labels, self.target_labels, backbone, self.encoder)
        return [place for group in groups for place in as_places(group)]


def as_places(places: Place | Sequence[Place] | None) -> list[Place]:
    """None, one path or several as a list."""
    return [places] if isinstance(places, str | os.PathLike) else list(places or ())


def is_images(place: Place) -> bool:
    """Whether it is one image or a folder of them, and not a table."""
    is_folder = Path(place).is_dir() and not is_table_folder(Path(place))
    return is_folder or os.fspath(place).lower().endswith(IMAGE_SUFFIXES)


def open_input(
    place: Place,
    reading: Reading,
    side: Literal["source", "target"],
    like: Layout | None = None,
    classes: Collection[str] = (),
    *,
    in_blocks: bool = False,
) -> Dataset:
    """Read a table or list a folder. Labels are spelled like `classes`. No image is decoded."""
    if is_images(place):
        found = find_images(place, classes=classes if side == "target" else None)
        ids = np.array(found.paths, dtype=object)
        dataset = Dataset(
            os.fspath(place), None, labels_as_text(found.labels or ()), ids, images=found.files
        )
    else:
        most_loaded = 0 if reading.scheduler else int(reading.memory_bytes * _LOADED_SHARE)
        dataset = read_dataset(
            place,
            label=reading.label,
            id=reading.id,
            ignore=reading.ignore if side == "source" else reading.unused_columns,
            domain=reading.domain,
            weight=reading.weight if side == "source" else None,
            side=side,
            like=like,
            blocks_above=most_loaded if in_blocks else None,
        )
        size = 0 if is_stream(place) else split_place(place)[0].stat().st_size
        if in_blocks and size > reading.memory_bytes and not isinstance(dataset.X, StoredRows):
            warnings.warn(
                f"{place} is larger than the memory budget, but was read whole. "
                "Only .npy, Parquet and Zarr are read in blocks.",
                stacklevel=2,
            )
    # In a further source, -1 may well be a class that the first one lacks.
    return labelled_like(dataset, classes, NO_LABEL_MARKS if side == "target" else MISSING_MARKS)


def labelled_like(dataset: Dataset, classes: Collection[str], marks: Collection[str]) -> Dataset:
    """`dataset` with its labels in the spelling of `classes`."""
    if classes and dataset.y is not None:
        return replace(dataset, y=spelled_like(dataset.y, classes, marks))
    return dataset


def with_features(datasets: Sequence[Dataset], reading: Reading) -> list[Dataset]:
    """Fill in `X` and `unreadable` for images. The network is loaded once, if at all."""
    tables = [dataset for dataset in datasets if dataset.images is None]
    paths = [path for dataset in datasets for path in dataset.images or ()]
    if reading.end_to_end and tables:
        raise InputError(f"An end-to-end model needs images, but {tables[0].name} holds features.")
    if not paths:
        return list(datasets)
    X, failures, backbone = _image_rows(paths, tables, reading)
    filled, start = [], 0
    for dataset in datasets:
        if dataset.images is not None:
            stop = start + len(dataset)
            unreadable = {row - start: why for row, why in failures.items() if start <= row < stop}
            dataset = replace(dataset, X=X[start:stop], backbone=backbone, unreadable=unreadable)
            _report_unreadable(dataset)
            start = stop
        filled.append(dataset)
    return filled


def _image_rows(
    paths: list[Path], tables: list[Dataset], reading: Reading
) -> tuple[np.ndarray, dict[int, str], dict[str, Any] | None]:
    if reading.end_to_end:
        from lrda.estimators.deep.images import unreadable

        return np.array(paths, dtype=object), unreadable(paths), None
    backbone = reading.backbone or next((table.backbone for table in tables), None)
    if tables and backbone is None:
        raise InputError(
            f"{tables[0].name} holds features, but another input is images. "
            "Name the network that made the features with --backbone."
        )
    extraction = extract_features(
        paths, backbone=backbone, device=reading.device, scheduler=reading.scheduler
    )
    return extraction.X, extraction.failures, extraction.backbone


def _report_unreadable(dataset: Dataset) -> None:
    reasons = [f"{path}: {why}" for path, why in dataset.unreadable_images.items()]
    if len(reasons) == len(dataset):
        raise InputError(f"No image of {dataset.name} can be read. {reasons[0]}.")
    if reasons:
        more = f"\n  and {len(reasons) - _MOST_NAMED} more" if len(reasons) > _MOST_NAMED else ""
        named = "".join(f"\n  {reason}" for reason in reasons[:_MOST_NAMED])
        warnings.warn(f"Unreadable images in {dataset.name}:{named}{more}", stacklevel=2)
