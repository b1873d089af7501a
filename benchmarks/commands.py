"""Every feature on tables, through the library and the command, beside a floor and a peer.

python benchmarks/commands.py [tiny] [usual] [tenfold]

The floor reads both files and forms X'X. The peer reads them and runs skada's subspace alignment.
"""

import argparse
import contextlib
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scale import dense_domains
from timing import best_time, print_table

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


def write_tables(size):
    domains = dense_domains(*SIZES[size], np.random.default_rng(1))
    source, target = (pl.DataFrame(X).with_columns(label=y) for X, y in domains)
    source.write_csv("source.csv")
    target.write_csv("scored.csv")
    target.drop("label").write_csv("target.csv")


def seconds(code, line, repeats):
    """In this process, and in a new one."""
    imported = "from lrda.workflow import adapt, predict, read_domains, suggest, update\n" + code
    arguments = ["-m", "lrda", *line.split()] if line else ["-c", code]
    process = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
    return [f"{best_time(run, repeats):.2f}" for run in (partial(exec, imported, {}), process)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", metavar="SIZE", default=list(SIZES))
    sizes = parser.parse_args().sizes
    rows = {name: [name] for name in FEATURES}
    for size in sizes:
        with TemporaryDirectory() as folder, contextlib.chdir(folder):
            write_tables(size)
            for name, (code, line) in FEATURES.items():
                rows[name] += seconds(code, line, 1 if size == "tenfold" else 2)
    header = [f"{size}: {interface}" for size in sizes for interface in ("library", "command")]
    print_table(["seconds", *header], rows.values())


if __name__ == "__main__":
    main()
