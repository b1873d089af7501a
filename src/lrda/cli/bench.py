"""`lrda bench`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from lrda.cli.console import running
from lrda.cli.options import Json, Quiet, Settings, parse_settings
from lrda.errors import InputError
from lrda.estimators.registry import list_methods


def bench(
    datasets: Annotated[
        list[str],
        typer.Argument(
            metavar="DATASET...",
            help="surf, decaf6, mnist-usps, coil20, pie, reviews, office31-resnet50, "
            "office31-dinov2s, office31-fc7 or office-home.",
        ),
    ],
    data: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Read the data here; download nothing.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            "-m",
            metavar="NAME",
            help="A method, or shallow, deep or all. Repeat for more.",
            show_default="lrda",
        ),
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE:TARGET", help="Only this task. Repeat for more."),
    ] = None,
    defaults: Annotated[
        bool, typer.Option("--defaults", help="Use the defaults, not the published settings.")
    ] = False,
    settings: Settings = None,
    seed: Annotated[int, typer.Option(help="Shuffles the rows and seeds the methods.")] = 0,
    repeats: Annotated[int, typer.Option(help="Average over this many seeds.")] = 1,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write .md, .csv or .tex. Repeat for more."
        ),
    ] = None,
    convergence: Annotated[
        Path | None, typer.Option(metavar="FIGURE", help="Draw lrda-paper's objective by round.")
    ] = None,
    sensitivity: Annotated[
        Path | None,
        typer.Option(metavar="FIGURE", help="Draw lrda-paper's accuracy against α, β, γ and r."),
    ] = None,
    results: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Keep each result here, to resume.", show_default="the cache"
        ),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Neither read nor keep results, as for new timings.")
    ] = False,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Run methods on the field's benchmarks, beside the published figures."""
    with running(quiet, as_json) as output:
        from lrda.bench import as_markdown, curves, run_bench, write_results
        from lrda.bench.results import default_results_folder
        from lrda.bench.tables import format_of
        from lrda.datasets import load_benchmark
        from lrda.files import check_outputs

        figures = [path for path in (convergence, sensitivity) if path]
        if len({path.resolve() for path in figures}) < len(figures):
            raise InputError(f"Both figures are {convergence}. Give each its own name.")
        check_outputs([*(outputs or ()), *(p for p in figures if not _is_redrawn(p, data))], [])
        for path in outputs or ():
            format_of(path)
        for path in figures:
            curves.check_figure_path(path)
        methods = _expand(method or [curves.METHOD if figures else "lrda"])
        if figures and curves.METHOD not in methods:
            raise InputError(f"The curves are those of {curves.METHOD}: add -m {curves.METHOD}.")
        plan: dict[str, Any] = {
            "published": not defaults,
            "parameters": parse_settings(settings),
            "tasks": [_parse_task(text) for text in task or ()],
            "seed": seed,
            "repeats": repeats,
        }
        kept = None if fresh else results or default_results_folder()
        benchmarks = [load_benchmark(name, data) for name in dict.fromkeys(datasets)]
        for benchmark in benchmarks:
            if benchmark.missing:
                output.warn(
                    f"{data} lacks {', '.join(benchmark.missing)} of {benchmark.name}. "
                    "Their tasks are left out."
                )

        made = run_bench(benchmarks, methods, results=kept, **plan)
        for path in outputs or ():
            write_results(made, path)
        output.show(as_markdown(made))
        summary: dict[str, Any] = {"results": [asdict(result) for result in made]}
        if figures:
            own = next(result.parameters for result in made if result.method == curves.METHOD)
            plan["parameters"] = {k: v for k, v in plan["parameters"].items() if k in own}
        if convergence:
            summary["convergence"] = curves.convergence(benchmarks, **plan)
            curves.draw_convergence(summary["convergence"], convergence)
        if sensitivity:
            summary["sensitivity"] = curves.sensitivity(benchmarks, results=kept, **plan)
            curves.draw_sensitivity(summary["sensitivity"], sensitivity)
        output.result(summary, *(f"Wrote {path}" for path in [*(outputs or ()), *figures]))


def _is_redrawn(figure: Path, data: Path | None) -> bool:
    """Whether `figure` exists and may be replaced. In a subfolder of the data it is an input."""
    return figure.is_file() and not (data and data.resolve() in figure.resolve().parent.parents)


def _expand(names: list[str]) -> list[str]:
    groups = {
        "all": list_methods(),
        "shallow": list_methods("shallow"),
        "deep": list_methods("deep"),
    }
    return [method for name in map(str.lower, names) for method in groups.get(name, [name])]


def _parse_task(text: str) -> tuple[str, str]:
    source, colon, target = text.replace("→", ":").partition(":")
    if not colon:
        raise InputError(f"--task takes SOURCE:TARGET, as in amazon:webcam; got {text!r}.")
    return source, target
