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


def measure(n_rows, n_classes, path):
    X, y = make_blobs(SOURCE_ROWS + n_rows, 32, centers=n_classes, cluster_std=8, random_state=0)
    X = X.astype("float32")
    source = {"X_source": X[:SOURCE_ROWS], "y_source": y[:SOURCE_ROWS]}
    X_target = X[SOURCE_ROWS:] + 3
    model = LRDA().fit(*source.values(), X_target=X_target)
    content = ReportContent(model=model, **source, X_target=X_target, y_target=y[SOURCE_ROWS:])
    seconds = best_time(lambda: write_report(path, content), repeats=2)
    return f"{n_rows:,}", n_classes, f"{seconds:.1f}", f"{path.stat().st_size / 1000:.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sizes = [(1000, 2), (3000, 300), (1_000_000, 10)]
        rows = (measure(*size, Path(folder, "report.html")) for size in sizes)
        print_table(["target rows", "classes", "seconds", "kB"], rows)
