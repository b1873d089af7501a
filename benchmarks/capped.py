"""Run `lrda adapt` on a file three times the size of an enforced limit on its address space.

Linux only. The files are written to a temporary folder in the current one, and then deleted.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tasks import run_parts
from timing import print_table

CAP, MEMORY = 700 * 10**6, "100MB"
N_COLUMNS, N_CLASSES, BLOCK_ROWS = 1024, 20, 4096
# Each thread reserves address space that it never fills.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}


def write_domain(path: Path, n_blocks: int, shift: float) -> np.ndarray:
    """Write Gaussian classes around shifted centres, and return their labels."""
    centres = np.random.default_rng(0).normal(scale=0.2, size=(N_CLASSES, N_COLUMNS))
    rng = np.random.default_rng(n_blocks)
    centres = (centres + rng.normal(scale=shift, size=N_COLUMNS)).astype(np.float32)
    y = rng.integers(N_CLASSES, size=(n_blocks, BLOCK_ROWS))
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (y.size, N_COLUMNS)}
        np.lib.format.write_array_header_1_0(file, header)
        for labels in y:
            noise = rng.standard_normal((BLOCK_ROWS, N_COLUMNS), np.float32)
            (centres[labels] + noise).tofile(file)
    return y.ravel()


def run_capped(line: str, folder: Path) -> tuple[int, float, int]:
    """The rows labelled, the seconds, and the peak resident bytes."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "lrda", *line.split(), "--json"],
        cwd=folder,
        env=os.environ | ONE_THREAD,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"lrda {line} failed under the cap.")
    return json.loads(printed)["n_target_rows"], time.perf_counter() - start, usage.ru_maxrss * 1024


def capped(folder, seeds):
    with TemporaryDirectory(dir=".") as name:
        folder, n_blocks = Path(name), 3 * CAP // (4 * BLOCK_ROWS * N_COLUMNS) + 1
        np.save(folder / "y.npy", write_domain(folder / "source.npy", n_blocks // 4, 0))
        truth = write_domain(folder / "target.npy", n_blocks, 1)
        size = (folder / "target.npy").stat().st_size

        def measure(line: str) -> list[object]:
            n_rows, seconds, peak = run_capped(f"{line} --memory {MEMORY}", folder)
            labels = np.loadtxt(
                folder / "predictions.csv", int, delimiter=",", skiprows=1, usecols=1
            )
            megabytes = (f"{n_bytes / 1e6:,.0f}" for n_bytes in (size, CAP, peak))
            accuracy = f"{np.mean(labels == truth):.1%}"
            return [line.split()[0], f"{n_rows:,}", *megabytes, f"{seconds:.0f}", accuracy]

        lines = (
            "adapt source.npy target.npy --source-labels y.npy --model m.lrda",
            "predict m.lrda target.npy",
        )
        header = ["lrda ...", "target rows", "file, MB", "cap, MB", "peak resident, MB", "s"]
        print_table([*header, "accuracy"], map(measure, lines))


if __name__ == "__main__":
    run_parts(__doc__, capped)
