"""All sources and targets of one run, with matching features and labels."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from lrda.errors import InputError
from lrda.estimators.encoding import NOT_SHARED
from lrda.files import Dataset
from lrda.files.label_files import LabelFile, labels_for, read_label_file
from lrda.files.labels import is_labelled, labels_as_text, spelled_like
from lrda.files.outcomes import plain_numbers
from lrda.files.places import Place
from lrda.tables.named import require_enough_shared
from lrda.tables.names import LABEL, MISSING_MARKS, NO_LABEL_MARKS, listed, spelling_key
from lrda.workflow.domain_column import split_domains
from lrda.workflow.measurements import are_measurements, may_be_measurements, with_outcomes
from lrda.workflow.output_rows import OutputRows, pooled_labels
from lrda.workflow.reading import (
    CLASSIFICATION,
    REGRESSION,
    Reading,
    as_places,
    labelled_like,
    open_input,
    with_features,
)
from lrda.workflow.row_weights import row_weights
from lrda.workflow.texts import encode_ahead

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Inputs:
    """The rows that a method can use: no unreadable image, and no source row without a label."""

    sources: list[Dataset]
    targets: list[Dataset]
    rows: OutputRows
    """Every target row, unreadable ones included."""
    unreadable: dict[str, str]
    """The reason for each image, on either side, that could not be read."""
    given_labels: np.ndarray | None = None
    """The target labels to train on, with None for the other rows."""
    weights: np.ndarray | None = None
    """Of the sources' rows, one source after another."""
    task: str = CLASSIFICATION
    """In a regression, all labels are plain numbers, still as text."""
    task_is_unclear: bool = False
    """Whether classes were assumed for labels that could be measurements too."""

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

    @property
    def classes(self) -> list[Any]:
        """Sorted, and as a method gets them."""
        given = () if self.given_labels is None else self.given_labels
        texts = {*pooled_labels(self.sources), *given} - {None}
        return sorted(typed_classes(texts))

    def fit_arguments(self, features: Callable[[Dataset], Any] = attrgetter("X")) -> dict[str, Any]:
        """The arguments of a method's `fit`."""
        y, given = pooled_labels(self.sources), self.given_labels
        kind = float if self.task == REGRESSION else type(self.classes[0])
        arguments = {
            "X": _one_or_list([each.named(features(each)) for each in self.sources]),
            "y": _by_domain(y.astype(kind), self.sources),
            "X_target": _one_or_list([each.named(features(each)) for each in self.targets]),
        }
        if given is not None:
            typed, known = given.copy(), is_labelled(given)
            typed[known] = list(map(kind, given[known]))
            arguments["y_target"] = _by_domain(typed, self.targets)
        if self.weights is not None:
            arguments["sample_weight"] = _by_domain(self.weights, self.sources)
        return arguments


def typed_classes(texts: Collection[str]) -> list[Any]:
    """Integers if all are written as such, and otherwise text."""
    return list(map(int, texts) if all(map(_INTEGER.fullmatch, texts)) else texts)


def read_domains(
    sources: Place | Sequence[Place],
    targets: Place | Sequence[Place] | None = None,
    reading: Reading | None = None,
    *,
    in_blocks: bool = False,
    unknown_label: str | None = None,
    needs_classes: str | None = None,
) -> Inputs:
    """Read tables or images, and match every input's features to the first source's.

    Parameters
    ----------
    sources, targets : path or list of paths
        With `Reading.domain`, one table that holds both, and no `targets`.
    reading : Reading, optional
    in_blocks : bool, default False
        Leave large features on disk. Only `LRDA` takes them so.
    unknown_label : str, optional
        What the method will call rows of no source class. Targets may use it as a true label.
    needs_classes : str, optional
        What cannot work with numbers, for the message that refuses them.

    Examples
    --------
    >>> inputs = read_domains("lab.csv", "field.csv")  # doctest: +SKIP
    >>> LRDA().fit(**inputs.fit_arguments())  # doctest: +SKIP
    """
    reading = reading or Reading()
    opener = _open_separate if reading.domain is None else _open_combined
    unknown = set() if unknown_label is None else {unknown_label}
    labelled, open_targets = opener(as_places(sources), as_places(targets), reading, in_blocks)
    task = _task(labelled, reading, needs_classes)
    classes: set[str] = set()
    if task == REGRESSION:
        advice = "" if reading.task else " If the labels are classes, pass --task classification."
        labelled = [_labelled_rows(with_outcomes(each, advice), reading) for each in labelled]
        unlabelled = list(map(with_outcomes, open_targets(classes)))
    else:
        classes.update(pooled_labels(labelled))
        unlabelled = open_targets(classes | unknown)
        _check_classes(classes, labelled[0].name)
    if unknown & classes:
        raise InputError(
            f"The source has a class {unknown_label!r}, which is also what --unknown calls rows of "
            "no class. Give those another name, as in --set unknown_label=other."
        )
    given = _given_labels(unlabelled, reading, None if task == REGRESSION else classes)
    weights = [row_weights(each, reading.weight) for each in labelled if reading.weight]
    # Everything that can be refused quickly has been. Images take the time.
    datasets = _with_shared_columns(with_features(labelled + unlabelled, reading))
    texts = datasets[0].text_columns
    datasets = [replace(dataset, text_columns=texts) for dataset in datasets]
    encode_ahead(datasets, texts, reading.text_encoder, reading)
    usable = [dataset.take(dataset.readable) for dataset in datasets]
    rows = OutputRows.of(datasets[len(labelled) :])
    is_readable = np.concatenate([source.readable for source in datasets[: len(labelled)]])
    return Inputs(
        usable[: len(labelled)],
        usable[len(labelled) :],
        rows,
        {path: why for dataset in datasets for path, why in dataset.unreadable_images.items()},
        None if given is None else given[rows.readable],
        np.concatenate(weights)[is_readable] if weights else None,
        task,
        not (reading.task or _are_folders(labelled, reading)) and may_be_measurements(classes),
    )


def _task(sources: list[Dataset], reading: Reading, needs_classes: str | None) -> str:
    task = reading.task
    if task is None and not _are_folders(sources, reading):
        task = REGRESSION if are_measurements(pooled_labels(sources)) else None
    if task == REGRESSION and needs_classes:
        why = (
            "the task is regression"
            if reading.task
            else f"the labels of {sources[0].name} look like measurements. If they are classes, "
            "pass --task classification"
        )
        raise InputError(
            f"{needs_classes} needs classes, but {why}. "
            "Numbers are predicted by lrda adapt, with the method lrda."
        )
    return task or CLASSIFICATION


def _are_folders(sources: list[Dataset], reading: Reading) -> bool:
    """Folders of images are classes, however they are named."""
    first = sources[0]
    return first.images is not None and not (first.label_column or reading.source_labels)


_Sides = tuple[list[Dataset], Callable[[set[str]], list[Dataset]]]
"""The sources, and a function from the known labels to the targets, which are spelled alike."""


def _open_separate(
    places: list[Place], target_places: list[Place], reading: Reading, in_blocks: bool
) -> _Sides:
    if reading.target_domain is not None:
        raise InputError("--target-domain needs --domain, the column that holds this value.")
    if not (places and target_places):
        raise InputError(
            "At least one source and one target are needed. For one table that holds both, pass "
            "--domain COLUMN and --target-domain VALUE."
        )
    sources: list[Dataset] = []
    classes: set[str] = set()
    for place, label_file in zip(places, _label_files(places, reading), strict=True):
        like = sources[0].layout if sources else None
        source = open_input(place, reading, "source", like, classes, in_blocks=in_blocks)
        sources.append(_labelled_rows(_with_labels(source, label_file, reading), reading))
        classes.update(pooled_labels(sources[-1:]))
    like = sources[0].layout
    return sources, lambda known: [
        open_input(place, reading, "target", like, known, in_blocks=in_blocks)
        for place in target_places
    ]


def _open_combined(
    places: list[Place], target_places: list[Place], reading: Reading, in_blocks: bool
) -> _Sides:
    if len(places) != 1 or target_places:
        raise InputError("With --domain, give one table that holds every domain, and no other.")
    chosen = reading.target_domain
    values = [] if chosen is None else list(map(str, np.atleast_1d(np.array(chosen, object))))
    if not values:
        raise InputError(f"Say with --target-domain which value of {reading.domain!r} to label.")
    table = open_input(places[0], reading, "source", in_blocks=in_blocks)
    table = _with_labels(table, _label_files(places, reading)[0], reading)
    sources, targets = split_domains(table, reading.domain or "", values)
    sources = [_labelled_rows(source, reading) for source in sources]
    return sources, lambda known: [
        labelled_like(target, known, NO_LABEL_MARKS) for target in targets
    ]


def _label_files(places: list[Place], reading: Reading) -> Sequence[Place | None]:
    files = as_places(reading.source_labels)
    if files and len(files) != len(places):
        raise InputError(f"There are {len(places)} sources but {len(files)} label files.")
    return files or [None] * len(places)


def _with_labels(source: Dataset, label_file: Place | None, reading: Reading) -> Dataset:
    if label_file is None:
        return source
    file = read_label_file(label_file, reading, len(source))
    return replace(source, y=labels_as_text(labels_for([source], file)), label_column=None)


def _labelled_rows(source: Dataset, reading: Reading) -> Dataset:
    if source.y is None or not is_labelled(source.y).any():
        usual = "Put each class in a folder of its own, or give a table of paths and labels"
        if source.images is None:
            usual = (
                f"Name their column with --label (no {reading.label or LABEL!r} is filled in; "
                "without a header, give its number or 'last'), or their file with --source-labels"
            )
        columns = f" Its columns: {listed(source.columns, 20)}." if source.columns else ""
        raise InputError(f"The source {source.name} has no labels. {usual}.{columns}")
    labelled = is_labelled(source.y)
    if not labelled.all():
        warnings.warn(
            f"{source.name}: left out the rows without a label, with the ids "
            f"{listed(source.ids[~labelled])}.",
            stacklevel=2,
        )
    return source.take(labelled)


def _check_classes(classes: set[str], name: str) -> None:
    if len(classes) < 2:
        raise InputError(
            f"The source {name} has one class ({min(classes)!r}); at least two are needed."
        )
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


def _given_labels(
    targets: list[Dataset], reading: Reading, classes: set[str] | None
) -> np.ndarray | None:
    """Without `classes`, they are numbers."""
    files = as_places(reading.target_labels)
    if not (files or reading.use_target_labels):
        return None
    given = pooled_labels(targets)
    if not reading.use_target_labels:
        given[:] = None
    for file in files:
        read = read_label_file(file, reading, len(given))
        labels = labels_for(targets, _with_numbers(read, targets[0]) if classes is None else read)
        given = np.where(is_labelled(labels), labels, given)
    spelled = (
        labels_as_text(given) if classes is None else spelled_like(given, classes, NO_LABEL_MARKS)
    )
    if spelled is None:
        where = listed(files or [target.name for target in targets])
        raise InputError(f"There is no target label to train on: none is filled in within {where}.")
    if classes and (new := sorted(set(spelled) - classes - {None})):
        warnings.warn(f"Target labels that are new classes: {listed(new)}.", stacklevel=2)
    return spelled


def _with_numbers(file: LabelFile, target: Dataset) -> LabelFile:
    def where(at: int) -> str:
        return (
            f"{file.name}, row {file.lines[at]}" if file.lines else f"{file.name}, label {at + 1}"
        )

    numbers = plain_numbers(file.labels, where, target.has_decimal_commas)
    return replace(file, labels=[None] * len(file.labels) if numbers is None else list(numbers))


def _with_shared_columns(datasets: list[Dataset]) -> list[Dataset]:
    """Each with the columns that all have. The readers have put them in the first one's order."""
    first, names = datasets[0], datasets[0].feature_names
    for other in datasets[1:]:
        require_same_backbone(other, first.backbone)
        if not (names and other.feature_names) and other.X.shape[1:] != first.X.shape[1:]:
            raise InputError(
                f"{other.name} has {other.X.shape[1]} features, "
                f"but the source {first.name} has {first.X.shape[1]}."
            )
    if names is None:
        return datasets
    shared = set(names).intersection(*(other.feature_names or names for other in datasets))
    if not (lacking := [name for name in names if name not in shared]):
        return datasets
    require_enough_shared(lacking, len(names), "One input or another")
    warnings.warn(f"Not used as features: {listed(lacking)} ({NOT_SHARED}).", stacklevel=2)
    left_out = {**first.left_out, **dict.fromkeys(lacking, NOT_SHARED)}
    return [
        each.with_columns(
            [at for at, name in enumerate(each.feature_names or names) if name in shared]
        )
        for each in [replace(first, left_out=left_out), *datasets[1:]]
    ]


def require_same_backbone(dataset: Dataset, backbone: dict[str, Any] | None) -> None:
    """Features of two networks cannot be compared, even where they are equally many."""
    own = dataset.backbone
    if own and backbone and {**own, "name": None} != {**backbone, "name": None}:
        raise InputError(
            f"The features of {dataset.name} come from the backbone {own.get('name')}, and the "
            f"source's from another ({backbone.get('name')}). Extract both with the same."
        )


def _one_or_list(parts: list[Any]) -> Any:
    if len(parts) > 1 and len(parts[0].shape) == 2:
        return parts
    # Image paths are pooled.
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _by_domain(labels: np.ndarray, datasets: list[Dataset]) -> Any:
    if len(datasets) == 1 or len(datasets[0].X.shape) == 1:
        return labels
    return np.split(labels, np.cumsum([len(dataset) for dataset in datasets[:-1]]))
