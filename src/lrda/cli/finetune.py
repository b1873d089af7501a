"""`lrda finetune`: train a backbone on the user's images."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from lrda.cli import options
from lrda.cli.console import running
from lrda.cli.summary import print_summary
from lrda.errors import InputError, require_extra


def finetune(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="Labelled images: class folders or a table.")
    ],
    target: Annotated[
        Path | None,
        typer.Argument(metavar="[TARGET]", help="Also train on lrda's labels for these images."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="The backbone to write.")
    ] = Path("finetuned"),
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the final labels of TARGET.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the final model, for predict.")
    ] = None,
    label: options.Label = None,
    backbone: options.Backbone = None,
    settings: options.Settings = None,
    device: options.Device = None,
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Resume from this file, and keep it current."),
    ] = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Fine-tune a backbone on images, for use with --backbone."""
    with running(quiet, as_json) as console:
        require_extra("vision", "Fine-tuning")
        from lrda import workflow
        from lrda.estimators.deep import finetune as tuning
        from lrda.estimators.deep.hardware import is_first_process
        from lrda.files import check_outputs
        from lrda.files.predictions import check_table_name

        if target is None and (predictions or model):
            raise InputError("--predictions and --model need a TARGET.")
        check_outputs([predictions, model, checkpoint], [source, target, backbone])
        if predictions:
            check_table_name(predictions)
        parameters: dict[str, Any] = {
            "backbone": backbone,
            "device": device,
            "checkpoint": checkpoint,
        }
        parameters |= options.parse_settings(settings)
        reading = workflow.Reading(label=label, device=device)
        inputs = workflow.read_domains(source, target or source, replace(reading, end_to_end=True))
        arguments = inputs.fit_arguments()
        if target is None:
            del arguments["X_target"]
        tuned = tuning.finetune(**arguments, folder=output, **parameters)
        if not is_first_process():
            return

        facts: dict[str, Any] = {"backbone": str(output), "images": tuned.n_images}
        lines = [f"Wrote the backbone to {output}, trained on {tuned.n_images:,} images."]
        if target is None:
            console.result(facts, *lines)
            return
        # The features are in the cache by now, so this is only the fit and its outputs.
        reading = replace(reading, backbone=output.resolve())
        summary = workflow.adapt(source, target, predictions, reading=reading, model=model).summary
        before = workflow.accuracy(tuned.before.transduction_, inputs.target_labels)
        if before is not None:
            lines.append(f"Accuracy before fine-tuning: {before:.1%}")
        if as_json:
            console.result(facts | {"accuracy_before": before} | asdict(summary))
        else:
            console.show(*lines, "")
            print_summary(console, summary)
