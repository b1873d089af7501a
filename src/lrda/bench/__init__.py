"""Running methods on the benchmarks, beside the published figures."""

from lrda.bench.curves import convergence, draw_convergence, draw_sensitivity, sensitivity
from lrda.bench.results import Result
from lrda.bench.runner import run_bench
from lrda.bench.tables import as_csv, as_latex, as_markdown, write_results

__all__ = [
    "Result",
    "as_csv",
    "as_latex",
    "as_markdown",
    "convergence",
    "draw_convergence",
    "draw_sensitivity",
    "run_bench",
    "sensitivity",
    "write_results",
]
