"""`lrda compare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Column, Table

from lrda.cli import options
from lrda.cli.console import running
from lrda.cli.summary import verdict_text
from lrda.verdicts import DO_NOT_USE

if TYPE_CHECKING:
    from lrda.compare import Comparison

# An entry's field: the title and the format of its column.
_COLUMNS = {
    "held_out_accuracy": ("held out", ".1%"),
    "score": ("score", ".3f"),
    "agreement": ("agreement", ".1%"),
    "coherence": ("coherence", ".3f"),
    "seconds": ("seconds", ".2f"),
    "accuracy": ("accuracy", ".1%"),
}

Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        "-m",
        metavar="NAME",
        help="A method, or all of a family: shallow, deep, all. Repeat for more.",
        show_default="lrda, forest and four others",
    ),
]


def compare(
    source: options.Source,
    target: options.Target = None,
    methods: Methods = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the first method's labels."),
    ] = None,
    more_sources: options.MoreSources = None,
    more_targets: options.MoreTargets = None,
    domain: options.Domain = None,
    target_domain: options.TargetDomain = None,
    label: options.Label = None,
    task: options.Task = None,
    id_column: options.IdColumn = None,
    ignore: options.Ignore = None,
    source_labels: options.SourceLabels = None,
    target_labels: options.TargetLabels = None,
    use_target_labels: options.UseTargetLabels = False,
    backbone: options.Backbone = None,
    encoder: options.Encoder = None,
    device: options.Device = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Run several methods on your data, rank them, and say if they can be told apart."""
    with running(quiet, as_json, output) as console:
        from lrda import workflow
        from lrda.compare.comparison import DEFAULT_METHODS, compare_methods, plan_models
        from lrda.files import check_outputs
        from lrda.files.predictions import check_table_name, write_table
        from lrda.workflow.answers import fitted_answers

        names = methods or DEFAULT_METHODS
        plan_models(names)  # A misspelt name is refused before any image is read.
        reading = workflow.Reading(
            label=label,
            task=task,
            id=id_column,
            ignore=ignore or (),
            domain=domain,
            target_domain=target_domain,
            source_labels=source_labels,
            target_labels=target_labels,
            use_target_labels=use_target_labels,
            backbone=backbone,
            encoder=encoder,
            device=device,
        )
        sources, targets = options.paths(source, more_sources), options.paths(target, more_targets)
        if output is not None:
            check_outputs([output], reading.paths(sources, targets), stream=output)
            check_table_name(output)
        inputs = workflow.read_domains(sources, targets, reading, needs_classes="lrda compare")
        truth = inputs.target_labels
        comparison = compare_methods(
            **inputs.fit_arguments(), methods=names, true_labels=truth, encoder=reading.text_encoder
        )
        lines = [*_verdicts(comparison), "", *_conclusion(comparison)]
        n_rows = sum(map(len, inputs.sources + inputs.targets))
        if comparison.n_source_rows + comparison.n_target_rows < n_rows:
            lines.append(
                f"Compared on a sample of {comparison.n_source_rows:,} source rows and "
                f"{comparison.n_target_rows:,} target rows."
            )
        if output is not None:
            write_table(output, inputs.rows.table(**fitted_answers(comparison.best.model)))
            lines.append(f"Wrote the predictions of {comparison.best.method} to {output}")
        console.result(
            _as_data(comparison),
            _table(comparison),
            *(f"{name} did not run: {reason}" for name, reason in comparison.refused.items()),
            *lines,
        )
        if quiet or as_json:
            for text in _verdicts(comparison, only=DO_NOT_USE):
                console.warn(text)


def _as_data(comparison: Comparison) -> dict[str, Any]:
    fields = ["method", *_COLUMNS, "verdict", "verdict_reasons"]
    ranking = [{name: getattr(entry, name) for name in fields} for entry in comparison.ranking]
    first = {"best": comparison.best.method, "can_tell": comparison.can_tell}
    return first | vars(comparison) | {"ranking": ranking}


def _table(comparison: Comparison) -> Table:
    shown = [name for name in _COLUMNS if getattr(comparison.best, name) is not None]
    columns = (Column(_COLUMNS[name][0], justify="right") for name in shown)
    table = Table("rank", "method", *columns, box=None, pad_edge=False)
    for rank, entry in enumerate(comparison.ranking, start=1):
        figures = (format(getattr(entry, name), _COLUMNS[name][1]) for name in shown)
        table.add_row(str(rank), entry.method, *figures)
    return table


def _verdicts(comparison: Comparison, only: str | None = None) -> Iterator[str]:
    for entry in comparison.ranking:
        if entry.verdict and only in (None, entry.verdict):
            title = f"Verdict of {entry.method} on its own labels"
            yield verdict_text(entry.verdict, entry.verdict_reasons, title)


def _conclusion(comparison: Comparison) -> Iterator[str]:
    from lrda.compare.plain import PLAIN_NAMES

    best, contenders = comparison.best, comparison.contenders
    has_labels = best.held_out_accuracy is not None
    basis = "by the given labels" if has_labels else "without target labels"
    if comparison.can_tell:
        is_plain = best.method in PLAIN_NAMES
        command = "compare -o FILE" if is_plain else "adapt"
        yield f"First choice, made {basis}: lrda {command} --method {best.method}"
        return
    yield f"Cannot tell {basis} which is best of {', '.join(contenders)}."
    if not comparison.disagreement:
        yield "They give the same labels."
        return
    yield f"Any two of them differ on at most {comparison.disagreement:.1%} of the target rows."
    if best.accuracy is not None:
        yield "The labels in TARGET only fill in the accuracy. --use-target-labels ranks by them."
        return
    if "lrda" in contenders:
        yield "The ranking is no reason to leave the default, lrda."
    rows = "more rows" if has_labels else "some rows"
    yield f"To decide, label {rows} (lrda suggest) and pass them with --target-labels."
