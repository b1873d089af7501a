"""`lrda predict`: label new rows or images with a saved model."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from inspect import signature
from itertools import pairwise
from typing import Any

import numpy as np

from lrda.errors import InputError
from lrda.estimators.loading import load, load_to_predict
from lrda.estimators.result import Result, unknown_name
from lrda.files import Dataset, Layout, StoredRows, writing_table
from lrda.files.outputs import write_together
from lrda.files.places import Place
from lrda.progress import track
from lrda.tables.names import listed
from lrda.tables.stored import Selected
from lrda.verdicts import DO_NOT_USE
from lrda.workflow.answers import is_regressor, joined, new_answers
from lrda.workflow.columns_read import columns_read
from lrda.workflow.inputs import require_same_backbone
from lrda.workflow.measurements import with_outcomes
from lrda.workflow.output_rows import OutputRows
from lrda.workflow.outputs import CORRECTED, PREDICTIONS, checked_outputs
from lrda.workflow.reading import Reading, open_input, with_features
from lrda.workflow.resources import placing, reads_blocks, use_resources
from lrda.workflow.summary import Summary, class_names, summarise
from lrda.workflow.texts import encode_ahead

_ROWS_A_BLOCK = 16_384
_BLOCKS_IN_BUDGET = 16
_PARTITIONS_A_BLOCK = 32


def predict(
    model: Place,
    data: Place,
    output: Place,
    *,
    reading: Reading | None = None,
    target_number: int | None = None,
    corrected: Place | None = None,
) -> Summary:
    """Label `data` with a saved model, and write the predictions block by block.

    Parameters
    ----------
    model : path
        A `.lrda` file.
    data : path
        A table, a folder of images, or one image.
    output : path
    reading : Reading, optional
        What it leaves out is as it was when the model was fitted.
    target_number : int, optional
        For a model of several targets: which of them `data` comes from, counting from 1.
    corrected : path, optional
        Where to write `data` with its measurements in the source's units.

    Examples
    --------
    >>> predict("m.lrda", "new-photos", "predictions.csv").n_target_rows  # doctest: +SKIP
    120
    """
    reading = reading or Reading()
    outputs = checked_outputs(
        {PREDICTIONS: output, CORRECTED: corrected}, reading.paths(model, data)
    )
    estimator = load_to_predict(model) if corrected is None else load(model)
    if (fitted := Result.of(estimator)).verdict == DO_NOT_USE:
        reasons = " ".join(fitted.verdict_reasons or ())
        warnings.warn(f'{model} was saved with the verdict "do not use". {reasons}', stacklevel=2)
    use_resources(estimator, reading)
    domain = domain_argument(estimator, target_number)
    with placing(estimator, reading) as place:
        dataset = read_for_model(estimator, data, reading)
        rows, blocks = OutputRows.of([dataset]), []

        def write_predictions(path: Place) -> None:
            with writing_table(path) as write:
                for block, X in _blocks(dataset, place, reading):
                    readable = rows.readable[block]
                    X = dataset.named(X if readable.all() else X[readable])
                    blocks.append(new_answers(estimator, X, domain))
                    write(rows.take(block).table(**blocks[-1]))

        correct = correction_writer(corrected, estimator, dataset, domain, reading)
        write_together((corrected, correct), (output, write_predictions))
    answers = joined(blocks)
    summary = summarise(estimator, len(dataset), answers)
    summary.add_score(estimator, answers, None if dataset.y is None else dataset.y[rows.readable])
    summary.read = columns_read(estimator, [dataset])
    summary.unreadable = dataset.unreadable_images
    summary.outputs = outputs
    return summary


def correction_writer(
    corrected: Place | None,
    estimator: Any,
    dataset: Dataset,
    domain: dict[str, int],
    reading: Reading,
) -> Callable[[Place], None]:
    """A function that writes `dataset` in the source's units, if `corrected` is asked for."""
    if corrected is None:
        return lambda path: None
    from lrda.workflow.correcting import CorrectedTable  # It imports Polars.

    table = CorrectedTable(corrected, estimator, [dataset], reading)
    return lambda path: table.write(path, [domain])


def read_for_model(estimator: Any, data: Place, reading: Reading) -> Dataset:
    """Read new input as the model's source was read. Unreadable images keep their rows."""
    saved, width = estimator.input_, Result.of(estimator).n_features_in
    backbone = reading.backbone or saved.backbone
    if isinstance(backbone, str | os.PathLike) and saved.backbone:
        backbone = {**saved.backbone, "name": os.fspath(backbone)}  # its folder has moved
    reading = replace(
        reading,
        label=reading.label or saved.label,
        id=reading.id or saved.id,
        ignore=[*reading.ignore, *saved.ignore],
        backbone=backbone,
        end_to_end=bool(estimator.get_params().get("backbone")),
    )
    like = Layout() if saved.images or reading.end_to_end else _layout(estimator)
    labels = [*class_names(estimator), *filter(None, [unknown_name(estimator)])]
    dataset = open_input(data, reading, "target", like, labels, in_blocks=True)
    if dataset.images is not None and not (backbone or reading.end_to_end):
        raise InputError(
            f"The model was fitted on features, but {data} is images. "
            "Name the network that made the features with --backbone."
        )
    if is_regressor(estimator):
        dataset = with_outcomes(dataset)
    [dataset] = with_features([dataset], reading)
    require_same_backbone(dataset, saved.backbone)
    if like.names and dataset.feature_names:
        present = set(dataset.feature_names)
        if lacking := [name for name in like.kinds or () if name not in present]:
            raise InputError(f"{data} lacks the column {listed(lacking)}, which the model uses.")
    elif not reading.end_to_end and dataset.X.shape[1] != width:
        raise InputError(f"{data} has {dataset.X.shape[1]} features, but the model takes {width}.")
    if (encoding := estimator.encoding_) and encoding.text_encoder:
        texts = [name for name, kind in encoding.kinds.items() if kind == "text"]
        dataset = replace(dataset, text_columns=texts)
        encode_ahead([dataset], texts, encoding.text_encoder, reading)
    return dataset


def _layout(estimator: Any) -> Layout:
    # A model of format 1 has the names of its columns, but no `encoding_`.
    saved, encoding = estimator.input_, getattr(estimator, "_encoding", estimator.encoding_)
    names = encoding.names if encoding and encoding.has_names else None
    kinds = encoding and encoding.kinds
    return Layout(estimator.n_features_in_, names, saved.first_index, kinds, saved.n_unused)


def domain_argument(estimator: Any, target_number: int | None) -> dict[str, int]:
    """The keyword that tells the method which of its targets new rows come from."""
    if target_number is None:
        return {}
    n_targets = estimator.input_.n_targets or target_number
    if not 1 <= target_number <= n_targets:
        raise InputError(f"The model has no target {target_number}: it has {n_targets}.")
    predicts = estimator.predict_blocks if reads_blocks(estimator) else estimator.predict
    tells_targets_apart = "sample_domain" in signature(predicts).parameters
    return {"sample_domain": -target_number} if tells_targets_apart else {}


def _blocks(
    dataset: Dataset, place: Callable[[Dataset], Any], reading: Reading
) -> Iterator[tuple[slice, Any]]:
    """Ranges of rows, each with its features as the method should get them."""
    X, step = dataset.X, _ROWS_A_BLOCK
    if isinstance(X, StoredRows):
        step = min(step, X.rows_in(reading.memory_bytes // _BLOCKS_IN_BUDGET))
    starts = list(range(0, len(dataset), step))
    is_remote = place(dataset) is not X
    if is_remote:
        starts = X.cuts()[:-1:_PARTITIONS_A_BLOCK]
    for start, stop in track(pairwise([*starts, len(dataset)]), "Predicting", len(starts)):
        block = Selected(X, np.arange(start, stop)).to_dask() if is_remote else X[start:stop]
        yield slice(start, stop), block
