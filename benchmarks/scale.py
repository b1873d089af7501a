"""LRDA on large made-up data: time beside one X'X, and memory beyond the data."""

import time
import tracemalloc

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from tasks import run_parts
from timing import best_time, print_table

from lrda import LRDA


def dense_domains(n_rows, n_columns, n_classes, rng):
    """Gaussian classes. The target's are each moved a little, and all together a lot."""
    centres = rng.normal(0, 5 / n_columns**0.5, (n_classes, n_columns))
    moved = (
        centres + rng.normal(0, 1.5 / n_columns**0.5, centres.shape) + rng.normal(size=n_columns)
    )
    for means in (centres.astype(np.float32), moved.astype(np.float32)):
        y = rng.integers(n_classes, size=n_rows)
        X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
        for start in range(0, n_rows, 10_000):
            X[start : start + 10_000] += means[y[start : start + 10_000]]
        yield X, y


def sparse_domains(n_rows, n_columns, n_classes, rng):
    """Documents of 10 words of their topic and 70 from a vocabulary of their domain."""
    topics = rng.integers(n_columns, size=(n_classes, 100))
    for _ in range(2):
        y = rng.integers(n_classes, size=n_rows)
        common = rng.permutation(n_columns)[rng.zipf(1.2, (n_rows, 70)) % n_columns]
        words = np.hstack([topics[y[:, None], rng.integers(100, size=(n_rows, 10))], common])
        parts = np.ones(words.size, np.float32), words.ravel(), np.arange(n_rows + 1) * 80
        yield sparse.csr_array(parts, (n_rows, n_columns)), y


def timed_fit(X, y, X_target, truth, **parameters):
    start = time.perf_counter()
    model = LRDA(**parameters).fit(X, y, X_target=X_target)
    return time.perf_counter() - start, f"{100 * np.mean(model.transduction_ == truth):.1f}"


def gram(X, y, X_target):
    return X.T @ X, X_target.T @ X_target


def boosting(X, y, X_target):
    return HistGradientBoostingClassifier().fit(X, y).predict(X_target)


def case(name, n_rows, n_columns, n_classes, make=dense_domains, peer=gram):
    def measure(folder, seeds):
        (X, y), (X_target, truth) = make(n_rows, n_columns, n_classes, np.random.default_rng(0))
        seconds, accuracy = timed_fit(X, y, X_target, truth)
        ratio = seconds / best_time(lambda: peer(X, y, X_target), 2) if peer else np.nan
        tracemalloc.start()  # in a run of its own, since tracing takes time
        timed_fit(X, y, X_target, truth)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        size = f"2 x {n_rows:,} x {n_columns:,}, {n_classes:,} classes"
        times = "times boosting" if peer is boosting else "times X'X"
        print_table(
            [name, "seconds", times, "MiB beyond the data", "accuracy, %"],
            [[size, f"{seconds:.1f}", f"{ratio:.2f}", f"{peak:.0f}", accuracy]],
        )

    measure.__name__ = name
    return measure


def gpu(folder, seeds):
    """The million rows with CUDA, beside the same machine's processor. It needs CuPy too."""
    import cupy
    import torch

    (X, y), (X_target, truth) = dense_domains(500_000, 512, 100, np.random.default_rng(0))
    places = {
        "processor": (np.asarray, None),
        'device="cuda"': (np.asarray, "cuda"),
        "torch tensors": (lambda rows: torch.tensor(rows, device="cuda"), None),
        "CuPy arrays": (cupy.asarray, None),
    }

    def row(name):
        place, device = places[name]
        task = place(X), y, place(X_target), truth
        seconds, accuracy = min(timed_fit(*task, device=device) for _ in range(2))
        return name, f"{seconds:.1f}", accuracy

    print_table(["", "seconds", "accuracy, %"], map(row, places))


if __name__ == "__main__":
    run_parts(
        __doc__,
        case("tenth", 50_000, 512, 100),
        case("million", 500_000, 512, 100),
        case("narrow", 500_000, 16, 10, peer=boosting),
        case("wide", 25_000, 4096, 100),
        case("sparse", 50_000, 50_000, 20, sparse_domains, peer=None),
        case("classes", 50_000, 512, 1000),
        optional=[gpu],
    )
