"""All sources and targets of one run, with matching features and labels."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from lrda.errors import InputError
from lrda.files import Dataset
from lrda.files.label_files import labels_for, read_label_file
from lrda.files.labels import is_labelled, labels_as_text, spelled_like, spelling_key
from lrda.files.names import LABEL, MISSING_MARKS, listed
from lrda.files.places import Place
from lrda.workflow.reading import Reading, as_places, open_input, with_features
from lrda.workflow.rows import Rows, pooled_labels

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Inputs:
    """The rows that a method can use: no unreadable image, and no source row without a label."""

    sources: list[Dataset]
    targets: list[Dataset]
    rows: Rows
    """Every target row, unreadable ones included."""
    unreadable: dict[str, str]
    """The reason for each image, on either side, that could not be read."""
    given_labels: np.ndarray | None = None
    """The target labels to train on, with None for the other rows."""

    @property
    def paths(self) -> list[str]:
        return [dataset.name for dataset in self.sources + self.targets]

    @property
    def target_labels(self) -> np.ndarray | None:
        """The target labels to score against: those in the targets that are not trained on."""
        if all(target.y is None for target in self.targets):
            return None
        labels = pooled_labels(self.targets)
        if self.given_labels is not None:
            labels[is_labelled(self.given_labels)] = None
        return labels if is_labelled(labels).any() else None

    def fit_arguments(self, features: Callable[[Dataset], Any] = attrgetter("X")) -> dict[str, Any]:
        """The arguments of any method's `fit`. Labels are integers if all are written as such."""
        y, given = pooled_labels(self.sources), self.given_labels
        texts = {*y, *(() if given is None else given)} - {None}
        kind = int if all(map(_INTEGER.fullmatch, texts)) else str
        arguments = {
            "X": _one_or_list(list(map(features, self.sources))),
            "y": _by_domain(y.astype(kind), self.sources),
            "X_target": _one_or_list(list(map(features, self.targets))),
        }
        if given is not None:
            typed, known = given.copy(), is_labelled(given)
            typed[known] = list(map(kind, given[known]))
            arguments["y_target"] = _by_domain(typed, self.targets)
        return arguments


def read_domains(
    sources: Place | Sequence[Place],
    targets: Place | Sequence[Place],
    reading: Reading | None = None,
    *,
    in_blocks: bool = False,
) -> Inputs:
    """Read tables or images, and match every input's features to the first source's.

    Parameters
    ----------
    sources, targets : path or list of paths
    reading : Reading, optional
    in_blocks : bool, default False
        Leave large features on disk. Only `LRDA` takes them so.

    Examples
    --------
    >>> inputs = read_domains("lab.csv", "field.csv")  # doctest: +SKIP
    >>> LRDA().fit(**inputs.fit_arguments())  # doctest: +SKIP
    """
    reading = reading or Reading()
    if not (as_places(sources) and as_places(targets)):
        raise InputError("At least one source and one target are needed.")
    labelled = _open_sources(as_places(sources), reading, in_blocks)
    classes = set(pooled_labels(labelled))
    like = labelled[0].layout
    unlabelled = [
        open_input(each, reading, "target", like, classes, in_blocks=in_blocks)
        for each in as_places(targets)
    ]
    given = _given_labels(unlabelled, reading, classes)
    # Everything that can be refused quickly has been. Images take the time.
    datasets = with_features(labelled + unlabelled, reading)
    _require_same_features(datasets)
    usable = [dataset.take(dataset.readable) for dataset in datasets]
    rows = Rows.of(datasets[len(labelled) :])
    return Inputs(
        usable[: len(labelled)],
        usable[len(labelled) :],
        rows,
        {path: why for dataset in datasets for path, why in dataset.unreadable_images.items()},
        None if given is None else given[rows.readable],
    )


def _open_sources(places: list[Place], reading: Reading, in_blocks: bool) -> list[Dataset]:
    label_files = as_places(reading.source_labels)
    if label_files and len(label_files) != len(places):
        raise InputError(f"There are {len(places)} sources but {len(label_files)} label files.")
    sources: list[Dataset] = []
    classes: set[str] = set()
    for at, place in enumerate(places):
        like = sources[0].layout if at else None
        source = open_input(place, reading, "source", like, classes, in_blocks=in_blocks)
        if label_files:
            file = read_label_file(label_files[at], reading, len(source))
            source = replace(source, y=labels_as_text(labels_for([source], file)))
        sources.append(_labelled_rows(source, reading))
        classes.update(pooled_labels(sources[-1:]))
    if len(classes) < 2:
        raise InputError(
            f"The source {sources[0].name} has one class ({classes.pop()!r}); "
            "at least two are needed."
        )
    _warn_of_odd_classes(classes)
    return sources


def _labelled_rows(source: Dataset, reading: Reading) -> Dataset:
    if source.y is None:
        usual = "Put each class in a folder of its own, or give a table of paths and labels"
        if source.images is None:
            usual = (
                f"Name their column with --label (no {reading.label or LABEL!r} is filled in; "
                "without a header, give its number or 'last'), or their file with --source-labels"
            )
        raise InputError(f"The source {source.name} has no labels. {usual}.")
    labelled = is_labelled(source.y)
    if not labelled.all():
        warnings.warn(
            f"{source.name}: left out the rows without a label, with the ids "
            f"{listed(source.ids[~labelled])}.",
            stacklevel=2,
        )
    return source.take(labelled)


def _warn_of_odd_classes(classes: set[str]) -> None:
    spellings = defaultdict(list)
    for label in sorted(classes):
        spellings[spelling_key(label)].append(label)
    if alike := [label for group in spellings.values() if len(group) > 1 for label in group]:
        warnings.warn(f"These source labels are different classes: {listed(alike)}.", stacklevel=2)
    if marks := [label for label in sorted(classes - {"-"}) if label.lower() in MISSING_MARKS]:
        warnings.warn(
            f"The source label {listed(marks)} is a class. For no label, leave the cell empty.",
            stacklevel=2,
        )


def _given_labels(targets: list[Dataset], reading: Reading, classes: set[str]) -> np.ndarray | None:
    files = as_places(reading.target_labels)
    if not (files or reading.use_target_labels):
        return None
    given = pooled_labels(targets)
    if not reading.use_target_labels:
        given[:] = None
    for file in files:
        labels = labels_for(targets, read_label_file(file, reading, len(given)))
        given = np.where(is_labelled(labels), labels, given)
    spelled = spelled_like(given, classes)
    if spelled is None:
        where = listed(files or [target.name for target in targets])
        raise InputError(f"There is no target label to train on: none is filled in within {where}.")
    if new := sorted(set(spelled) - classes - {None}):
        warnings.warn(f"Target labels that are new classes: {listed(new)}.", stacklevel=2)
    return spelled


def _require_same_features(datasets: list[Dataset]) -> None:
    first = datasets[0]
    for other in datasets[1:]:
        require_same_backbone(other, first.backbone)
        if other.X.shape[1:] != first.X.shape[1:]:
            raise InputError(
                f"{other.name} has {other.X.shape[1]} features, "
                f"but the source {first.name} has {first.X.shape[1]}."
            )


def require_same_backbone(dataset: Dataset, backbone: dict[str, Any] | None) -> None:
    """Features of two networks cannot be compared, even where they are equally many."""
    own = dataset.backbone
    if own and backbone and {**own, "name": None} != {**backbone, "name": None}:
        raise InputError(
            f"The features of {dataset.name} come from the backbone {own.get('name')}, and the "
            f"source's from another ({backbone.get('name')}). Extract both with the same."
        )


def _one_or_list(parts: list[Any]) -> Any:
    if len(parts) > 1 and parts[0].ndim == 2:
        return parts
    # Image paths are pooled.
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _by_domain(labels: np.ndarray, datasets: list[Dataset]) -> Any:
    if len(datasets) == 1 or datasets[0].X.ndim == 1:
        return labels
    return np.split(labels, np.cumsum([len(dataset) for dataset in datasets[:-1]]))
