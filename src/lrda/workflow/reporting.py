"""Handing a finished run to the HTML report."""

from typing import Any

import numpy as np

from lrda.files import Dataset
from lrda.files.outcomes import outcomes_of
from lrda.files.places import Place
from lrda.workflow.inputs import Inputs
from lrda.workflow.output_rows import pooled_labels
from lrda.workflow.reading import REGRESSION
from lrda.workflow.scoring import pooled_rows
from lrda.workflow.summary import Summary


def report_on(path: Place, model: Any, inputs: Inputs, summary: Summary) -> None:
    """Write the report on `model`, which was fitted on `inputs`."""
    from lrda.report import ReportContent, write_report

    sources, targets = inputs.sources, inputs.targets
    domain_ids = [*range(len(sources)), *range(-1, -len(targets) - 1, -1)]
    sample_domain = np.repeat(
        np.array(domain_ids, np.int32), [len(dataset) for dataset in sources + targets]
    )
    images = [path for target in targets for path in target.images or ()]

    def typed(labels: np.ndarray) -> np.ndarray:
        """As the model has them."""
        if inputs.task == REGRESSION:
            return outcomes_of(labels)
        classes = dict(zip(summary.classes, model.classes_.tolist(), strict=True))
        return np.fromiter(map(classes.get, labels, labels, strict=True), object, len(labels))

    truth = inputs.target_labels
    content = ReportContent(
        model=model,
        X_source=sources[0].named(pooled_rows(sources)),
        y_source=typed(pooled_labels(sources)),
        X_target=targets[0].named(pooled_rows(targets)),
        y_target=None if truth is None else typed(truth),
        target_ids=inputs.rows.ids[inputs.rows.readable],
        target_images=images if len(images) == len(model.transduction_) else None,
        sample_domain=sample_domain if len(domain_ids) > 2 else None,
        feature_names=sources[0].feature_names,
        source_name=", ".join(source.name for source in sources),
        target_name=", ".join(target.name for target in targets),
        backbone=(model.input_.backbone or {}).get("name"),
        source_only_accuracy=summary.source_only_accuracy,
        source_only_rmse=summary.source_only_rmse,
        unreadable=inputs.unreadable,
    )
    write_report(path, content)


def report_on_refined(
    path: Place, model: Any, target: Dataset, scores: str, given: np.ndarray, summary: Summary
) -> None:
    """`given` holds the labels of the deployed model, from the file `scores`."""
    from lrda.report import ReportContent, write_report

    content = ReportContent(
        model=model,
        X_source=None,
        y_source=given,
        X_target=target.named(),
        y_target=target.y,
        target_ids=target.ids,
        target_images=target.images,
        source_name=scores,
        target_name=target.name,
        backbone=(target.backbone or {}).get("name"),
        source_only_accuracy=summary.source_only_accuracy,
        unreadable=summary.unreadable,
    )
    write_report(path, content)
