"""PaperLRDA beside its literal form at 4096 columns.

python benchmarks/paper_speed.py --data FOLDER [--size decaf6|office] [--update printed|descent]
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize
from timing import best_time, print_table

from lrda import PaperLRDA
from lrda.datasets import load_benchmark

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from literal_paper import LiteralPaper

WEIGHTS = {"alpha": 1.0, "beta": 10.0, "gamma": 1.0}


def load(size, folder):
    if size == "decaf6":
        domains = load_benchmark("decaf6", folder).domains
        (X_source, y), (X_target, _) = domains["webcam"], domains["dslr"]
    else:
        # A random layer widens Office-31 amazon→webcam to the paper's 4096 columns.
        domains = load_benchmark("office31-resnet50", folder).domains
        layer = np.random.default_rng(0).standard_normal((2048, 4096), dtype=np.float32)
        X_source, X_target = (np.maximum(domains[d][0] @ layer, 0) for d in ("amazon", "webcam"))
        y = np.unique(domains["amazon"][1], return_inverse=True)[1]
    return normalize(X_source.astype(float)), y, normalize(X_target.astype(float))


def compare(size, update, rounds, X_source, y, X_target):
    """Both forms run the same rounds from the same start, their set-up included."""
    reached = []

    def run_literal():
        literal = LiteralPaper(X_source, y, X_target, **WEIGHTS)
        literal.random_start(len(set(y)), seed=0)
        for _ in range(rounds):
            getattr(literal, f"{update}_round")()
        reached.append(literal.objective())

    model = PaperLRDA(
        **WEIGHTS, preprocessing="none", update=update, init="random", max_iter=rounds, tol=0
    )
    fast = best_time(partial(model.fit, X_source, y, X_target=X_target), repeats=2)
    slow = best_time(run_literal, repeats=1)
    gap = abs(model.history_["objective"][-1] / reached[0] - 1)
    return size, update, f"{slow:.1f}", f"{fast:.3f}", f"{slow / fast:.0f}", f"{gap:.0e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--size", action="append", choices=["decaf6", "office"])
    parser.add_argument("--update", action="append", choices=["printed", "descent"])
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    for size in options.size or ["decaf6", "office"]:
        X_source, y, X_target = data = load(size, options.data)
        print_table(
            [
                "data",
                "update",
                "literal, s",
                "PaperLRDA, s",
                "times faster",
                "objectives differ by",
            ],
            (
                compare(size, update, options.rounds, *data)
                for update in options.update or ["printed", "descent"]
            ),
        )
        model = PaperLRDA()
        seconds = best_time(partial(model.fit, X_source, y, X_target=X_target), repeats=1)
        print(f"\nThe whole default fit: {seconds:.2f} s for {model.n_iter_} rounds.")


if __name__ == "__main__":
    main()
