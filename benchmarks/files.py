"""Time each file reader beside the bare parse: python benchmarks/files.py"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.io import loadmat, savemat
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from timing import best_time, print_table

from lrda.files import read_dataset

SHAPES = [(3_000, 2_048), (500_000, 12)]
WORKBOOK_CELLS = 200_000


def formats(X: np.ndarray, y: np.ndarray) -> dict[str, tuple[Callable, Callable]]:
    """For each file name: how to write it, and the bare library call that parses it."""
    frame = pl.DataFrame(X).with_columns(label=y)
    european = {"separator": ";", "decimal_comma": True}
    small = frame.head(WORKBOOK_CELLS // X.shape[1])
    return {
        "table.csv": (frame.write_csv, pl.read_csv),
        "decimal-commas.csv": (
            partial(frame.write_csv, **european),
            partial(pl.read_csv, **european),
        ),
        "table.parquet": (frame.write_parquet, pl.read_parquet),
        "first-200000-cells.xlsx": (small.write_excel, pl.read_excel),
        "arrays.npz": (partial(np.savez, X=X, y=y), lambda path: dict(np.load(path))),
        "arrays.mat": (partial(savemat, mdict={"X": X, "y": y}), loadmat),
        "tenth-filled.svm": (partial(dump_svmlight_file, X * (X > 1.28), y), load_svmlight_file),
    }


def time_readers(folder: Path) -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        X, y = rng.normal(size=shape).astype(np.float32), rng.integers(30, size=shape[0])
        for name, (write, parse) in formats(X, y).items():
            path = str(folder / name)
            write(path)
            ours, floor = (best_time(partial(read, path), 2) for read in (read_dataset, parse))
            yield [name, "{:,} x {:,}".format(*shape), *beside(ours, floor)]


def beside(seconds: float, floor: float) -> list[str]:
    return [f"{seconds:.3f}", f"{floor:.3f}", f"{seconds / floor:.1f}"]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        header = ["file", "shape", "lrda, s", "bare parse, s", "ratio"]
        print_table(header, time_readers(Path(scratch)))
