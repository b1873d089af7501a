"""Where a run's work happens: within a memory budget, on a device, on a cluster."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any

from lrda.cluster import connected
from lrda.errors import InputError
from lrda.estimators.lrda_parameters import block_device
from lrda.files import Dataset, StoredRows
from lrda.files.places import Place
from lrda.workflow.reading import Reading

_MOST_SAVED_ROWS = 100_000
_PER_ROW = (
    "transduction_",
    "transduction_proba_",
    "transduction_confidence_",
    "transduction_error_",
    "transduction_interval_",
    "changed_",
    "unknown_score_",
    "looks_unknown_",
)


def reads_blocks(estimator: Any) -> bool:
    """Whether the method takes features that stay on disk or on a cluster."""
    return hasattr(estimator, "predict_blocks")


def use_resources(estimator: Any, reading: Reading) -> None:
    """Set the method's device and memory. A saved model does not keep its old device."""
    if reads_blocks(estimator):
        # NumPy serves the processor, so torch need not be installed for it.
        device = None if reading.device == "cpu" else reading.device
        if reading.scheduler is None:
            block_device(device)
        wanted = {"device": device, "memory": reading.memory or estimator.get_params()["memory"]}
    else:
        wanted = {"device": reading.device} if reading.device else {}
    estimator.set_params(**{name: wanted[name] for name in wanted.keys() & estimator.get_params()})


@contextmanager
def placing(estimator: Any, reading: Reading) -> Iterator[Callable[[Dataset], Any]]:
    """Yield a function that gives a dataset's features as the method should get them."""
    if reading.scheduler is None:
        yield lambda dataset: dataset.X
        return

    def on_workers(dataset: Dataset) -> Any:
        if isinstance(dataset.X, StoredRows) and reads_blocks(estimator):
            return dataset.X.to_dask()
        if (dataset.images is None and not dataset.text_columns) or reading.end_to_end:
            warnings.warn(
                f"{dataset.name} is handled on this machine. Workers extract features from "
                "images and text, and read .npy, Parquet and Zarr for the method lrda.",
                stacklevel=2,
            )
        return dataset.X

    with connected(reading.scheduler):
        yield on_workers


def in_memory(datasets: list[Dataset], reading: Reading, method: str) -> list[Dataset]:
    """Load stored features for a method that needs them whole, if the budget allows."""
    needed = sum(each.X.nbytes for each in datasets if isinstance(each.X, StoredRows))
    if needed > reading.memory_bytes:
        raise InputError(
            f"The method {method} needs all features in memory, and they take "
            f"{needed / 1e6:,.0f} MB. Allow that with --memory, or use the method lrda, which "
            "reads them in blocks."
        )
    return [
        replace(each, X=each.X[:]) if isinstance(each.X, StoredRows) else each for each in datasets
    ]


def save_model(estimator: Any, path: Place) -> None:
    """Save what predicting needs. The results for a large target would outweigh it by far."""
    if len(estimator.transduction_) > _MOST_SAVED_ROWS:
        estimator = copy(estimator)
        for name in vars(estimator).keys() & _PER_ROW:
            setattr(estimator, name, getattr(estimator, name)[:0])
    estimator.save(path)
