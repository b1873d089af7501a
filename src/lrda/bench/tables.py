"""Results as tables: Markdown and LaTeX with a row for each task, CSV with one for each fit."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from statistics import fmean, stdev

from lrda.atomic import replacing
from lrda.bench.published import task_name
from lrda.bench.results import Result, as_json
from lrda.errors import InputError
from lrda.files.spreadsheet import as_text

Cells = list[list[str]]

LEGEND = "Accuracy in percent; the published figure is in brackets."
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"→": r"$\to$", "±": r"$\pm$", "|": r"\textbar{}", "<": "$<$", ">": "$>$"}
)


def grouped[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def tabulate(results: Sequence[Result]) -> dict[str, Cells]:
    """For each benchmark: a header, a row for each task, the mean, and the seconds a task."""
    tables = {}
    for benchmark, own in grouped(results, lambda result: result.benchmark).items():
        methods = grouped(own, lambda result: result.method)
        rows = [["task", *methods]]
        for task, on_task in grouped(own, lambda result: (result.source, result.target)).items():
            cells = grouped(on_task, lambda result: result.method)
            rows.append([task_name(task), *(_cell(cells.get(method, [])) for method in methods)])
        rows.append(["mean", *(_cell(runs, is_mean=True) for runs in methods.values())])
        seconds = (fmean(run.seconds for run in runs) for runs in methods.values())
        rows.append(["seconds a task", *(f"{value:.2f}" for value in seconds)])
        tables[benchmark] = rows
    return tables


def published_mean(runs: Sequence[Result]) -> float | None:
    """The published figure that compares with the mean of `runs`, if there is one."""
    if runs[0].published_mean is not None:
        return runs[0].published_mean
    by_task = [run.published for run in runs if run.published is not None]
    return fmean(by_task) if len(by_task) == len(runs) else None


def _cell(runs: Sequence[Result], is_mean: bool = False) -> str:
    if not runs:
        return ""
    seeds = grouped(runs, lambda run: run.seed).values()
    means = [fmean(run.accuracy for run in seeded) for seeded in seeds]
    text = f"{fmean(means):.1f}" + (f" ± {stdev(means):.1f}" if len(means) > 1 else "")
    published = published_mean(runs) if is_mean else runs[0].published
    return text if published is None else f"{text} ({published:.1f})"


def markdown_table(rows: Cells) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(rows[0]) - 1), *lines[1:]])


def as_markdown(results: Sequence[Result]) -> str:
    """One table for each benchmark."""
    parts = [f"## {name}\n\n{markdown_table(rows)}" for name, rows in tabulate(results).items()]
    return "\n\n".join([LEGEND, *parts]) + "\n"


def as_latex(results: Sequence[Result]) -> str:
    """One table for each benchmark. It needs the package booktabs."""
    lines = []
    for name, rows in tabulate(results).items():
        header, *body = [
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows
        ]
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{name.translate(_LATEX)}. {LEGEND}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *body[:-2], r"\midrule", *body[-2:]),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
    return "\n".join(lines)


def as_csv(results: Sequence[Result]) -> str:
    """One row for each fit, unrounded, with its settings."""
    text = io.StringIO()
    writer = csv.DictWriter(text, [field.name for field in fields(Result)], lineterminator="\n")
    writer.writeheader()
    for result in results:
        cells = asdict(result) | {"parameters": as_json(result.parameters)}
        writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in cells.items()})
    return text.getvalue()


_FORMATS = {".md": as_markdown, ".csv": as_csv, ".tex": as_latex}


def format_of(path: str | os.PathLike[str]) -> Callable[[Sequence[Result]], str]:
    if (suffix := Path(path).suffix.lower()) not in _FORMATS:
        raise InputError(f"Cannot write results to {path}: use {', '.join(_FORMATS)}.")
    return _FORMATS[suffix]


def write_results(results: Sequence[Result], path: str | os.PathLike[str]) -> None:
    """Write Markdown (.md), CSV (.csv) or LaTeX (.tex), by the suffix of `path`."""
    text = format_of(path)(results)
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
