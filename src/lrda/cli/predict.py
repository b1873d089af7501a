"""`lrda predict`."""

from pathlib import Path
from typing import Annotated

import typer

from lrda.cli import options
from lrda.cli.console import running
from lrda.cli.summary import print_summary


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from adapt --model.")],
    data: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A table, a folder of images, or one image.")
    ],
    output: options.Predictions = Path("predictions.csv"),
    label: options.Label = None,
    id_column: options.IdColumn = None,
    target_number: Annotated[
        int | None,
        typer.Option(metavar="N", help="Which of the model's targets INPUT is from: 1, 2, ..."),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The backbone, if it has moved or the model names none."),
    ] = None,
    device: options.Device = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Label new images or rows with a saved model."""
    with running(quiet, as_json) as console:
        from lrda import workflow

        reading = workflow.Reading(label, id_column, backbone=backbone, device=device)
        summary = workflow.predict(
            model, data, output, reading=reading, target_number=target_number
        )
        print_summary(console, summary)
