"""`lrda extract`: from a folder of images to a features file."""

from pathlib import Path
from typing import Annotated

import typer

from lrda.cli import options
from lrda.cli.console import running
from lrda.errors import InputError


def extract(
    images: Annotated[
        Path, typer.Argument(metavar="IMAGES", help="A folder of images, in class folders or not.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The features file to write (.npz).")
    ] = Path("features.npz"),
    backbone: options.Backbone = None,
    device: options.Device = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers do the work."),
    ] = None,
    cache: Annotated[bool, typer.Option(help="Reuse and keep features between runs.")] = True,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Write the features of a folder of images to a file."""
    with running(quiet, as_json) as console:
        from lrda.files import check_outputs
        from lrda.vision import extract_features, find_images, save_features

        if output.suffix.lower() != ".npz":
            raise InputError(f"The name of the output {output} must end in .npz.")
        check_outputs([output], [images])
        found = find_images(images)
        extraction = extract_features(
            found.files, backbone=backbone, device=device, scheduler=scheduler, cache=cache
        )
        save_features(output, found, extraction)

        unreadable = {found.paths[row]: reason for row, reason in extraction.failures.items()}
        for path, reason in unreadable.items():
            console.warn(f"{path} is left out: {reason}.")
        summary = {
            "output": str(output),
            "images": len(found.paths) - len(unreadable),
            "features": extraction.X.shape[1],
            "classes": len(set(found.labels or ()) - {None}),
            "cached": extraction.n_cached,
            "backbone": extraction.backbone["name"],
            "unreadable": unreadable,
        }
        labels = f"{summary['classes']} classes" if summary["classes"] else "no labels"
        console.result(
            summary,
            f"Wrote {output}: {summary['images']} images, {labels}, "
            f"{summary['features']} features from {summary['backbone']} "
            f"({summary['cached']} from the cache).",
        )
