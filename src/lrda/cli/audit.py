"""`lrda audit`."""

from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType
from rich.table import Table

from lrda.cli import options
from lrda.cli.console import running
from lrda.cli.suggest import Page, next_step
from lrda.cli.summary import number

if TYPE_CHECKING:
    from lrda.workflow import Audit, ErrorAudit

_USUAL_ROWS, _USUAL_OUTPUT = 100, Path("check.csv")
_ERRORS = {
    "median_error": "median error",
    "coverage": "rows within their intervals",
    "mae": "mean absolute error",
    "rmse": "RMSE",
    "bias": "bias (predicted minus true)",
}


def audit(
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="A file from adapt, predict or update.")
    ],
    n: Annotated[
        int | None,
        typer.Option(
            "--rows", "-n", metavar="K", help="How many to draw.", show_default=str(_USUAL_ROWS)
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The list to fill in.",
            show_default=str(_USUAL_OUTPUT),
        ),
    ] = None,
    labels: Annotated[
        list[Path] | None,
        typer.Option(
            "--labels",
            metavar="FILE",
            help="A filled-in list to score; with -n, -o or --page, to continue. Repeat for more.",
        ),
    ] = None,
    page: Page = None,
    targets: Annotated[
        list[Path] | None,
        typer.Option(
            "--target", metavar="PATH", help="What was labelled, for --page. Repeat for more."
        ),
    ] = None,
    domain: Annotated[
        str | None,
        typer.Option("--domain", metavar="COLUMN", help="If --target holds every domain."),
    ] = None,
    target_domain: options.TargetDomain = None,
    id_column: options.IdColumn = None,
    ignore: options.Ignore = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(
            "--class", metavar="NAME", help="A class that was never predicted. Repeat for more."
        ),
    ] = None,
    seed: Annotated[
        int | None, typer.Option("--seed", metavar="N", help="For another draw.", show_default="0")
    ] = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Measure the accuracy or the errors of PREDICTIONS by checking a few of them."""
    with running(quiet, as_json, output) as console:
        from lrda import workflow

        if labels and n is None and output is None and page is None:
            result = workflow.audit(predictions, labels, classes=classes or ())
            console.result(
                asdict(result),
                f"Checked {result.n_checked:,} of {result.n_rows:,} predictions.",
                *(_classes(result) if isinstance(result, workflow.Audit) else _errors(result)),
            )
            return
        output = output or _USUAL_OUTPUT
        table = workflow.draw_audit(
            predictions,
            _USUAL_ROWS if n is None else n,
            output,
            page=page,
            targets=targets,
            labels=labels or (),
            classes=classes or (),
            seed=seed,
            reading=workflow.Reading(
                id=id_column, ignore=ignore or (), domain=domain, target_domain=target_domain
            ),
        )
        earlier = "".join(f" --labels {path}" for path in labels or ())
        console.result(
            {"ids": table["id"], "outputs": {"list": output} | ({"page": page} if page else {})},
            f"Wrote {len(table['id'])} rows to {output}. Go from the top, and skip none.",
            next_step(output, page, f"audit with{earlier} --labels"),
        )


def _classes(result: Audit) -> list[RenderableType]:
    interval = f"{result.level:.0%} interval"
    table = Table("class", box=None, pad_edge=False)
    for title in ("predicted", "true share", interval):
        table.add_column(title, justify="right")
    for name, share in result.shares.items():
        table.add_row(
            name if name.isprintable() else repr(name),
            f"{result.predicted_shares[name]:.1%}",
            f"{share:.1%}",
            _span(result.share_intervals[name]),
        )
    return [
        f"Accuracy: {result.accuracy:.1%} ({interval}: {_span(result.accuracy_interval)})\n",
        table,
    ]


def _errors(result: ErrorAudit) -> list[RenderableType]:
    table, figures = Table("", box=None, pad_edge=False), asdict(result)
    for title in ("estimate", f"{result.level:.0%} interval"):
        table.add_column(title, justify="right")
    table.add_column("which is")
    for name, title in _ERRORS.items():
        if figures[name] is not None:
            form = "{:.1%}".format if name == "coverage" else number
            low, high = figures[f"{name}_interval"]
            span = f"{form(low)} to {form(high)}" if isfinite(high) else "needs more rows"
            kind = "approximate" if name in result.approximate else "exact"
            table.add_row(title, form(figures[name]), span, kind)
    return [
        table,
        "\nA few very large errors, if no checked row has one, escape the approximate ones.",
    ]


def _span(interval: tuple[float, float]) -> str:
    return "{:.1%} to {:.1%}".format(*interval)
