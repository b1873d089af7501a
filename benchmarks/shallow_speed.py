"""The shallow methods beside skada's and their own literal forms, and their memory on tall data.

python benchmarks/shallow_speed.py --data FOLDER [skada] [literal] [memory] [--method NAME]...

The task is Office-31 amazon→webcam on ResNet-50 features, with unit-length float32 rows. Both sides
of a comparison get the same rows, the same settings and the same kind of final classifier.
"""

import argparse
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from timing import print_table

from lrda import make_method
from lrda.datasets import load_benchmark

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import literal_shallow as literal

TALL_FIT = """
import resource, sys, time
from toy import shifted_blobs
from lrda import make_method
X, y, X_target, _ = shifted_blobs(int(sys.argv[2]) // 2, int(sys.argv[3]))
model, start = make_method(sys.argv[1]), time.perf_counter()
model.fit(X, y, X_target=X_target)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(f"{time.perf_counter() - start:.1f}", int(peak.split()[1]) // 1024)
"""


def measure(predict, truth):
    """The best seconds and the accuracy. Only quick fits are repeated."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        labels = predict()
        times.append(time.perf_counter() - start)
    return min(times), 100 * np.mean(labels == truth)


def row(name, task, parameters, other):
    X, y, X_target, truth = task
    model = make_method(name, preprocessing="none", **parameters)
    ours = measure(lambda: model.fit(X, y, X_target=X_target).transduction_, truth)
    theirs = measure(other, truth)
    seconds = f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{theirs[0] / ours[0]:.1f}"
    return name, *seconds, f"{ours[1]:.1f}", f"{theirs[1]:.1f}"


def skada_rows(task, wanted):
    import skada

    X, y, X_target, _ = task
    domains = np.repeat([1, -1], [len(X), len(X_target)])
    stacked, masked = np.vstack([X, X_target]), np.append(y, np.full(len(X_target), -1))

    def predict(model):
        model.fit(stacked, masked.copy(), sample_domain=domains)
        return model.predict(X_target)

    nn, one_nn = KNeighborsClassifier(1), {"classifier": "1nn"}
    largest = float(2 - 2 * (X @ X_target.T).min())
    pairs = {
        "coral": (one_nn, skada.CORAL(nn)),
        "sa": (one_nn, skada.SubspaceAlignment(nn, n_components=80, random_state=0)),
        "tca": ({}, skada.TransferComponentAnalysis(nn, n_components=62)),
        # skada leaves the cost unscaled, so its weights are ours times the largest distance.
        "otgl": (
            {},
            skada.ClassRegularizerOTMapping(nn, norm="l1l2", reg_e=0.03 * largest, reg_cl=largest),
        ),
        "jdot": ({}, skada.JDOTClassifier(LinearSVC(C=0.1), metric="hinge", n_iter_max=10)),
    }
    for name, (parameters, theirs) in pairs.items():
        if not wanted or name in wanted:
            yield row(name, task, parameters, partial(predict, theirs))


def literal_rows(task, wanted, n_passes):
    X, y, X_target, _ = task
    shared = {"n_components": 30, "max_iter": n_passes}
    for name in ("jda", "cdda", "dice", "jgsa"):
        if name == "jgsa":
            parameters, fit = {"scaling": "unit"}, partial(literal.jgsa, X, y, X_target, 30)
        else:
            parameters = {"regularization": 0.1}
            fit = partial(literal.joint, name, X, y, X_target, 30, 0.1)
        if not wanted or name in wanted:
            yield row(name, task, shared | parameters, lambda fit=fit: fit(n_passes=n_passes)[1])


def memory_rows():
    for name in ("tca", "jda"):
        for shape in ("368000", "4"), ("50000", "8"):
            command = [sys.executable, "-c", TALL_FIT, name, *shape]
            output = subprocess.check_output(command, cwd=Path(literal.__file__).parent, text=True)
            yield name, " x ".join(shape), *output.split()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["skada", "literal", "memory"])
    parser.add_argument("--data")
    parser.add_argument("--method", action="append")
    parser.add_argument("--passes", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    domains = load_benchmark("office31-resnet50", arguments.data).domains
    task = []
    for X, labels in domains["amazon"], domains["webcam"]:
        task += [normalize(X), np.unique(labels, return_inverse=True)[1]]
    for part, rows in (
        ("skada", skada_rows(task, arguments.method)),
        ("literal", literal_rows(task, arguments.method, arguments.passes)),
    ):
        if part in arguments.parts:
            print_table(["method", "lrda, s", f"{part}, s", "ratio", "lrda, %", f"{part}, %"], rows)
    if "memory" in arguments.parts:
        print_table(
            ["method", "rows x columns", "seconds", "peak of the process, MB"], memory_rows()
        )


if __name__ == "__main__":
    main()
