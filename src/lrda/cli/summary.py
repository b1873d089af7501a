"""A run's summary, worded for a person."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.table import Table

from lrda.cli.console import Output
from lrda.tables.names import listed, listed_by_reason
from lrda.verdicts import CHECK, DO_NOT_USE

if TYPE_CHECKING:
    from lrda.workflow import Summary
    from lrda.workflow.columns_read import ColumnsRead

_MOST_CLASSES, _LEAST_FOUND = 12, 4


def print_summary(output: Output, summary: Summary) -> None:
    """Print how far to trust the labels, the classes and the findings; or everything as JSON."""
    written = [f"Wrote the {kind} to {path}" for kind, path in summary.outputs.items()]
    trust, findings = _trust(summary), _findings(summary)
    table = _values(summary) if summary.predicted_values else _classes(summary)
    output.result(asdict(summary), *trust, _heading(summary), table, "", *findings, *written)
    if summary.verdict == DO_NOT_USE and (output.quiet or output.as_json):
        output.warn(verdict_text(summary.verdict, summary.verdict_reasons))
    if summary.many_unknown and output.quiet:
        output.warn(_unknown_rows(summary))


def verdict_text(verdict: str, reasons: Sequence[str], title: str = "Verdict") -> str:
    """The verdict, and below it one reason a line."""
    return "\n  ".join([f"{title}: {verdict}.", *map(_printable, reasons)])


def _trust(summary: Summary) -> list[str]:
    lines = []
    if summary.estimated_accuracy_range is not None:
        low, high = summary.estimated_accuracy_range
        best_guess = f"{summary.estimated_accuracy:.0%}"
        lines.append(f"Estimated accuracy: {low:.0%} to {high:.0%} (best guess {best_guess})")
    if summary.source_accuracy is not None:
        lines.append(f"Accuracy on held-out source rows: {summary.source_accuracy:.0%}")
    if summary.estimated_error is not None:
        lines.append(f"Estimated error (RMSE): {number(summary.estimated_error)}")
    if summary.source_error is not None and summary.source_spread is not None:
        lines.append(
            f"Error on held-out source rows: {number(summary.source_error)}, of an outcome whose "
            f"standard deviation is {number(summary.source_spread)}"
        )
    if summary.verdict is not None:
        lines.append(verdict_text(summary.verdict, summary.verdict_reasons))
    if summary.verdict == CHECK:
        measure = "accuracy" if summary.classes else "errors"
        lines.append(
            f"  lrda audit measures the {measure} from a few rows that you label. "
            "lrda suggest picks the rows whose labels help most."
        )
    return [*lines, ""] if lines else []


def _heading(summary: Summary) -> str:
    facts = [f"{len(summary.classes):,} classes"] if summary.classes else []
    if summary.n_source_rows:
        facts.insert(0, f"{summary.n_source_rows:,} source rows")
    if summary.n_features:
        facts.append(f"{summary.n_features:,} feature{'s' * (summary.n_features > 1)}")
    task = f"{summary.n_target_rows:,} target rows, {', '.join(facts)}. Method: {summary.method}.\n"
    if not summary.classes:
        other = " For classes, pass --task classification." if summary.n_source_rows else ""
        task += f"The labels are measured numbers, so this is a regression.{other}\n"
    elif summary.task_is_unclear:
        task += "The labels are taken for classes. If they are amounts, pass --task regression.\n"
    return task + (f"{_what_was_read(summary.read)}\n" if summary.read else "")


def _what_was_read(read: ColumnsRead) -> str:
    counts = {"numbers": read.n_numbers, "categories": read.n_categories, "dates": read.n_dates}
    columns = ", ".join(f"{count:,} of {kind}" for kind, count in counts.items() if count)
    if read.n_texts:
        encoder = re.sub(r"@[0-9a-f]{40}$", "", read.encoder or "")
        texts = f"{read.n_texts:,} of text (encoder: {encoder})"
        columns = ", ".join(filter(None, [columns, texts]))
    facts = [f"Labels from {read.label!r}."] if read.label else []
    facts.append(f"Columns: {columns}.")
    if read.n_gaps is not None:
        facts.append(f"Gaps: {read.n_gaps:,}.")
    if read.left_out:
        facts.append(f"Left out {len(read.left_out):,}: {listed_by_reason(read.left_out)}.")
    return " ".join(facts)


def _classes(summary: Summary) -> Table:
    """Each class's shares and recall. Of many, the most predicted and the least found."""
    before = "source" if summary.n_changed is None else "deployed"
    columns = {before: summary.source_shares, "predicted": summary.predicted_shares}
    shown = {title: shares for title, shares in columns.items() if shares}
    recalls = summary.recalls or {}
    labels, rest = list({**summary.predicted_shares, **recalls}), []
    if len(labels) > _MOST_CLASSES:
        labels.sort(key=lambda label: -summary.predicted_shares.get(label, 0))
        least_found = sorted(recalls, key=recalls.__getitem__)[:_LEAST_FOUND]
        kept = list(dict.fromkeys(least_found + labels))[: _MOST_CLASSES - 2]
        rest = [label for label in labels if label not in kept]
        labels = [label for label in labels if label in kept]

    def cells(name: str, group: list[str]) -> list[str]:
        totals = (sum(shares.get(label, 0) for label in group) for shares in shown.values())
        return [name, *(f"{total:.1%}" for total in totals)]

    table = Table("class", box=None, pad_edge=False)
    for title in [*shown, "recall"] if recalls else shown:
        table.add_column(title, justify="right")
    for label in labels:
        recall = [f"{recalls[label]:.1%}"] if label in recalls else []
        table.add_row(*cells(_printable(label), [label]), *recall)
    if rest:
        table.add_row(*cells(f"({len(rest)} more)", rest))
    return table


def _values(summary: Summary) -> Table:
    table = Table("outcome", box=None, pad_edge=False)
    for title in ("mean", "5%", "median", "95%"):
        table.add_column(title, justify="right")
    for name, values in (
        ("source", summary.source_values),
        ("predicted", summary.predicted_values),
    ):
        if values:
            table.add_row(name, *map(number, values.values()))
    return table


def number(value: float) -> str:
    """Four significant digits, or a large number whole."""
    return f"{value:,.0f}" if 1000 <= abs(value) + 0.5 < 1e12 else f"{value:.4g}"


def _printable(label: str) -> str:
    return label if label.isprintable() else repr(label)


def _findings(summary: Summary) -> Iterator[str]:
    if summary.shift_before is not None and summary.shift_after is not None:
        yield (
            f"Shift between the domains (0 to 1): {summary.shift_before:.2f} before, "
            f"{summary.shift_after:.2f} after"
        )
    if summary.n_changed is not None:
        yield f"Changed {summary.n_changed:,} of the deployed model's labels"
    if summary.n_given_labels:
        yield f"Trained on {summary.n_given_labels:,} given target labels, which are kept"
    if summary.changed_features:
        yield f"Columns whose meaning has changed: {listed(summary.changed_features)}"
    if summary.accuracy is not None:
        baseline = summary.source_only_accuracy
        rival = "source only" if summary.n_changed is None else "the deployed model"
        beside = "" if baseline is None else f" ({rival}: {baseline:.1%})"
        rows = f"{summary.n_scored_rows:,} labelled target rows"
        yield f"Accuracy on {rows}: {summary.accuracy:.1%}{beside}"
        auc = "" if summary.auc is None else f". AUC: {summary.auc:.3f}"
        yield f"Balanced accuracy: {summary.balanced_accuracy:.1%}{auc}"
    if summary.rmse is not None and summary.mae is not None and summary.bias is not None:
        baseline = summary.source_only_rmse
        beside = "" if baseline is None else f" (source only: {number(baseline)})"
        rows = f"{summary.n_scored_rows:,} labelled target rows"
        yield f"RMSE on {rows}: {number(summary.rmse)}{beside}"
        r2 = "" if summary.r2 is None else f". R²: {summary.r2:.3f}"
        yield f"Mean absolute error: {number(summary.mae)}. Bias: {number(summary.bias)}{r2}"
        yield f"The 90% intervals hold for {summary.coverage:.1%} of those rows"
    if summary.many_unknown:
        yield _unknown_rows(summary)
    if summary.unreadable:
        yield f"Unreadable images: {len(summary.unreadable):,}. In the target they have no label."


def _unknown_rows(summary: Summary) -> str:
    labelled = len(summary.predicted_shares) > len(summary.classes)
    advice = "" if labelled else " Pass --unknown to label them so."
    return f"{summary.unknown_share:.0%} of the target rows look like no source class.{advice}"
