"""Images through the command, each run in a new process.

python benchmarks/image_commands.py --data FOLDER {accuracy,rerun,memory} [--backbone NAME]

accuracy: Office-31's six tasks by `lrda adapt`, then by `lrda predict` with the saved model.
rerun:    the time of commands whose features are cached, beside importing sklearn.svm.
memory:   the peak memory of `lrda extract` as the number of images grows.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from itertools import permutations
from pathlib import Path
from statistics import mean

from PIL import Image
from timing import best_time, print_table


def command(*arguments):
    return [sys.executable, "-m", "lrda", *map(str, arguments), "--quiet"]


def run(arguments):
    subprocess.run(arguments, check=True)


def percent_right(predictions):
    """An id is the image's path, and starts with its true class."""
    with predictions.open(encoding="utf-8") as file:
        return 100 * mean(row["label"] == row["id"].split("/")[0] for row in csv.DictReader(file))


def accuracy(office, scratch, options):
    labels, model = scratch / "labels.csv", scratch / "model.lrda"
    scores = {}
    for source, target in permutations(("amazon", "dslr", "webcam"), 2):
        adapt = ("adapt", office / source, office / target, "--model", model, *options)
        task = scores[f"{source} → {target}"] = []
        for arguments in (adapt, ("predict", model, office / target)):
            run(command(*arguments, "-o", labels))
            task.append(percent_right(labels))
    scores["mean"] = [mean(column) for column in zip(*scores.values(), strict=True)]
    rows = [(task, *(f"{score:.1f}" for score in pair)) for task, pair in scores.items()]
    print_table(["task", "adapt", "predict"], rows)


def rerun(office, scratch, options):
    source, target = office / "amazon", office / "webcam"
    model, features, labels = (scratch / name for name in ("m.lrda", "f.npz", "labels.csv"))
    commands = {
        "import sklearn.svm": [sys.executable, "-c", "import sklearn.svm"],
        "extract": command("extract", target, "-o", features, *options),
        "adapt": command("adapt", source, target, "-o", labels, "--model", model, *options),
        "predict on images": command("predict", model, target, "-o", labels),
        "predict on a features file": command("predict", model, features, "-o", labels),
    }
    rows, floor = [], None
    for name, arguments in commands.items():
        seconds = best_time(lambda arguments=arguments: run(arguments))
        floor = floor or seconds
        traced = [arguments[0], "-X", "importtime", *arguments[1:]]
        imports = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
        torch = any(line.endswith(" torch") for line in imports.splitlines())
        rows.append((name, f"{seconds:.2f}", f"{seconds / floor:.1f}", "yes" if torch else "no"))
    print_table(["command", "seconds", "ratio", "imports torch"], rows)


def memory(office, scratch, options):
    """A small backbone by default, so that its own memory does not hide any growth."""
    options = options or ["--backbone", "test_resnet.r160_in1k"]
    images, features, rows = scratch / "images", scratch / "f.npz", []
    images.mkdir()
    photo = Image.open(next(office.rglob("*.jpg")))
    for n_images in (1000, 10_000):
        for number in range(n_images):
            photo.save(images / f"{number}.jpg", comment=f"{number} of {n_images}")
        arguments = command("extract", images, "-o", features, *options)
        environment = os.environ | {"LRDA_CACHE": str(scratch / "cache")}
        usage = os.wait4(subprocess.Popen(arguments, env=environment).pid, 0)[2]
        size = features.stat().st_size / 2**20
        rows.append((n_images, f"{usage.ru_maxrss / 1024:.0f}", f"{size:.1f}"))
    print_table(["images", "peak memory, MiB", "features file, MiB"], rows)


def main():
    parts = {part.__name__: part for part in (accuracy, rerun, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--backbone")
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    options = ["--backbone", arguments.backbone] if arguments.backbone else []
    with tempfile.TemporaryDirectory() as scratch:
        parts[arguments.part](arguments.data / "office31-images", Path(scratch), options)


if __name__ == "__main__":
    main()
