"""The time to write a report, and its size, as the target grows.

python benchmarks/report.py
"""

import tempfile
from pathlib import Path

from sklearn.datasets import make_blobs
from timing import best_time, print_table

from lrda import LRDA
from lrda.report import ReportContent, write_report

SOURCE_ROWS = 3000


def measure(n_rows, n_classes, copies, path):
    X, y = make_blobs(SOURCE_ROWS + n_rows, 32, centers=n_classes, cluster_std=8, random_state=0)
    source = {"X_source": X[:SOURCE_ROWS], "y_source": y[:SOURCE_ROWS]}
    target = {"X_target": X[SOURCE_ROWS:] + 3, "y_target": y[SOURCE_ROWS:]}
    model = LRDA().fit(*source.values(), X_target=target["X_target"])
    # The report's cost depends only on sizes, so copies of a small fit stand in for a large one.
    for arrays in (vars(model), target):
        for name, array in arrays.items():
            if getattr(array, "shape", ())[:1] == (n_rows,):
                arrays[name] = array.repeat(copies, axis=0)
    content = ReportContent(model=model, **source, **target)
    seconds = best_time(lambda: write_report(path, content), repeats=2)
    return f"{n_rows * copies:,}", n_classes, f"{seconds:.1f}", f"{path.stat().st_size / 1000:.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sizes = [(1000, 2, 1), (2500, 300, 1), (2000, 10, 500)]
        rows = (measure(*size, Path(folder, "report.html")) for size in sizes)
        print_table(["target rows", "classes", "seconds", "kB"], rows)
