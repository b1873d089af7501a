"""Time the file readers, the commands and the report, each beside its floor or peer.

Times are processor seconds. `tiny`, `usual` and `tenfold` run every command on tables of that size.
Their floor reads both files and forms X'X, and their peer runs skada's subspace alignment.
"""

import contextlib
import os
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scale import dense_domains
from scipy.io import loadmat, savemat
from sklearn.datasets import dump_svmlight_file, load_svmlight_file, make_blobs
from tasks import run_parts
from timing import print_table

from lrda import LRDA
from lrda.files import read_dataset
from lrda.report import ReportContent, write_report

SHAPES = [(3_000, 2_048), (500_000, 12)]
WORKBOOK_CELLS = 200_000
REPORT_SOURCE_ROWS = 3000
# rows in each domain, columns, classes
SIZES = {"tiny": (100, 10, 3), "usual": (3_000, 300, 12), "tenfold": (30_000, 300, 12)}
READ = """
import numpy as np, polars as pl
source, target = pl.read_csv("source.csv"), pl.read_csv("target.csv")
X = np.vstack([source.drop("label").to_numpy(), target.to_numpy()])
"""
PEER = """
from skada import SubspaceAlignment
from sklearn.linear_model import LogisticRegression
y = np.r_[source["label"], np.full(len(target), -1)]
model = SubspaceAlignment(LogisticRegression(max_iter=300), n_components=min(100, X.shape[1]))
model.fit(X, y, sample_domain=np.where(y < 0, -1, 1)).predict(X[y < 0])
"""
COMPARE = """
from lrda.compare import compare_methods
compare_methods(**read_domains("source.csv", "target.csv").fit_arguments())
"""
# Python code, and the arguments of the command that does the same.
FEATURES = {
    "import scikit-learn": ("import sklearn", None),
    "floor": (READ + "X.T @ X", None),
    "peer": (READ + PEER, None),
    "adapt": (
        "adapt('source.csv', 'target.csv', 'p.csv', model='m.lrda')",
        "adapt source.csv target.csv --model m.lrda",
    ),
    "adapt and score": (
        "adapt('source.csv', 'scored.csv', 'p.csv')",
        "adapt source.csv scored.csv",
    ),
    "adapt and report": (
        "adapt('source.csv', 'target.csv', 'p.csv', report='r.html')",
        "adapt source.csv target.csv --report r.html",
    ),
    "predict": ("predict('m.lrda', 'target.csv', 'p.csv')", "predict m.lrda target.csv"),
    "update": (
        "update('m.lrda', 'target.csv', 'p.csv', new_model='n.lrda')",
        "update m.lrda target.csv -o p.csv --model n.lrda",
    ),
    "suggest": (
        "suggest('source.csv', 'target.csv', 30, 's.csv')",
        "suggest source.csv target.csv -n 30 -o s.csv",
    ),
    "compare": (COMPARE, "compare source.csv target.csv"),
}


def processor_time():
    """Of this process and its finished children."""
    return time.process_time() + os.times().children_user + os.times().children_system


def seconds(function, repeats=3):
    return min(timeit.repeat(function, timer=processor_time, number=1, repeat=repeats))


def csv_files(X, y):
    """For each file name: how to write it, and the bare library call that parses it."""
    rng, frame = np.random.default_rng(0), pl.DataFrame(X).with_columns(label=y)
    mixed = frame.with_columns(
        *(
            pl.Series(name, rng.choice(["red", "green", "blue", "dark grey"], len(X)))
            for name in frame.columns[: max(3, X.shape[1] // 20)]
        ),
        id=pl.format("r{}", pl.int_range(pl.len())),
    )
    european = {"separator": ";", "decimal_comma": True}
    return {
        "numbers.csv": (frame.write_csv, pl.read_csv),
        "ids-and-categories.csv": (mixed.write_csv, pl.read_csv),
        "decimal-commas.csv": (
            partial(frame.write_csv, **european),
            partial(pl.read_csv, **european),
        ),
    }


def other_files(X, y):
    frame = pl.DataFrame(X).with_columns(label=y)
    small = frame.head(WORKBOOK_CELLS // X.shape[1])
    return {
        "table.parquet": (frame.write_parquet, pl.read_parquet),
        "first-200000-cells.xlsx": (small.write_excel, pl.read_excel),
        "arrays.npz": (partial(np.savez, X=X, y=y), lambda path: dict(np.load(path))),
        "arrays.mat": (partial(savemat, mdict={"X": X, "y": y}), loadmat),
        "tenth-filled.svm": (partial(dump_svmlight_file, X * (X > 1.28), y), load_svmlight_file),
    }


def time_readers(files):
    def rows():
        rng = np.random.default_rng(0)
        for shape in SHAPES:
            X, y = rng.normal(size=shape).astype(np.float32), rng.integers(30, size=shape[0])
            for name, (write, parse) in files(X, y).items():
                write(name)
                ours, floor = (seconds(partial(read, name)) for read in (read_dataset, parse))
                times = f"{ours:.3f}", f"{floor:.3f}", f"{ours / floor:.1f}"
                yield name, "{:,} x {:,}".format(*shape), *times

    print_table(["file", "shape", "lrda, s", "bare parse, s", "ratio"], rows())


def time_commands(size):
    domains = dense_domains(*SIZES[size], np.random.default_rng(1))
    source, target = (pl.DataFrame(X).with_columns(label=y) for X, y in domains)
    source.write_csv("source.csv")
    target.write_csv("scored.csv")
    target.drop("label").write_csv("target.csv")

    def row(name, code, line):
        imported = "from lrda.workflow import adapt, predict, read_domains, suggest, update\n"
        arguments = [sys.executable, *(["-m", "lrda", *line.split()] if line else ["-c", code])]
        runs = (
            partial(exec, imported + code, {}),
            partial(subprocess.run, arguments, check=True, capture_output=True),
        )
        return name, *(f"{seconds(run, 1 if size == 'tenfold' else 2):.2f}" for run in runs)

    rows = (row(name, *feature) for name, feature in FEATURES.items())
    print_table([size, "in this process, s", "in a new one, s"], rows)


def time_reports():
    def row(n_rows, n_classes, copies):
        n = REPORT_SOURCE_ROWS
        X, y = make_blobs(n + n_rows, 32, centers=n_classes, cluster_std=8, random_state=0)
        target = {"X_target": X[n:] + 3, "y_target": y[n:]}
        model = LRDA().fit(X[:n], y[:n], X_target=target["X_target"])
        # The report's cost depends only on sizes, so copies of a small fit stand for a large one.
        for arrays in (vars(model), target):
            for name, array in arrays.items():
                if getattr(array, "shape", ())[:1] == (n_rows,):
                    arrays[name] = array.repeat(copies, axis=0)
        content = ReportContent(model=model, X_source=X[:n], y_source=y[:n], **target)
        taken = seconds(partial(write_report, "report.html", content), 2)
        size = Path("report.html").stat().st_size
        return f"{n_rows * copies:,}", n_classes, f"{taken:.1f}", f"{size / 1000:.0f}"

    sizes = [(1000, 2, 1), (2500, 300, 1), (2000, 10, 500)]
    print_table(["target rows", "classes", "s", "kB"], (row(*size) for size in sizes))


def part(name, measure, *arguments):
    def in_scratch_folder(folder, seeds):
        with TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            measure(*arguments)

    in_scratch_folder.__name__ = name
    return in_scratch_folder


if __name__ == "__main__":
    run_parts(
        __doc__,
        part("csv", time_readers, csv_files),
        part("formats", time_readers, other_files),
        *(part(size, time_commands, size) for size in SIZES),
        part("report", time_reports),
    )
