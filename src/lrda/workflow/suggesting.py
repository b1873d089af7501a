"""`lrda suggest`: the target rows most worth labelling, in a file to fill in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lrda.errors import InputError
from lrda.estimators.parameters import check_number
from lrda.files import check_outputs, writing_table
from lrda.files.label_files import read_label_file
from lrda.files.labels import is_labelled
from lrda.files.places import Place
from lrda.files.predictions import check_table_name
from lrda.workflow.adapting import fit_on_files
from lrda.workflow.reading import Reading
from lrda.workflow.summary import as_texts


def suggest(
    sources: Place | Sequence[Place],
    targets: Place | Sequence[Place],
    n: int,
    output: Place | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    reading: Reading | None = None,
) -> dict[str, np.ndarray]:
    """List up to `n` target rows whose labels would help `LRDA` most, best first.

    The columns are `id`, an empty `label`, `predicted` and `confidence`, and `target` if there
    are several. Filled in, `output` is passed back as `Reading.target_labels`. The other
    parameters are as in `adapt`.

    Examples
    --------
    >>> suggest("catalogue", "photos", 30, "to-label.csv")  # doctest: +SKIP
    >>> filled_in = Reading(target_labels="to-label.csv")  # doctest: +SKIP
    >>> adapt("catalogue", "photos", "predictions.csv", reading=filled_in)  # doctest: +SKIP
    """
    check_number("n", n, 1, integer=True)
    reading = reading or Reading()
    check_outputs([output], reading.paths(sources, targets))
    if output is not None:
        check_table_name(output)
        _require_no_labels(output, reading)
    estimator, inputs = fit_on_files(sources, targets, "lrda", parameters or {}, reading)
    n_open = len(estimator.transduction_)
    if inputs.given_labels is not None:
        n_open -= is_labelled(inputs.given_labels).sum()
    if not n_open:
        raise InputError("Every target row has a label already.")
    chosen = np.asarray(estimator.suggest(min(n, int(n_open))))
    table = inputs.rows.take(np.flatnonzero(inputs.rows.readable)[chosen]).table(
        label=np.full(len(chosen), None),
        predicted=as_texts(estimator.transduction_[chosen]),
        confidence=estimator.transduction_confidence_[chosen],
    )
    if output is not None:
        with writing_table(output) as write:
            write(table)
    return table


def _require_no_labels(output: Place, reading: Reading) -> None:
    """Running the command again must not wipe out what the user has typed since."""
    if not Path(output).exists() or not Path(output).stat().st_size:
        return
    try:
        is_blank = not any(read_label_file(output, reading).labels)
    except InputError:
        is_blank = False
    if not is_blank:
        raise InputError(
            f"{output} exists and may hold your labels, so it is kept. Choose another name, and "
            f"pass --target-labels {output} to get the next rows."
        )
