"""Office-31 end to end with ResNet-50, beside the published means. It needs a GPU.

Each run keeps a checkpoint and then its accuracy in the folder --runs, so the script can be
stopped and started again. Delete that folder after changing a method.
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
from timing import print_table

from lrda import list_methods, make_method
from lrda.atomic import replacing
from lrda.vision import find_images

TASKS = list(permutations(["amazon", "dslr", "webcam"], 2))
# From the methods' papers or later comparison tables; see docs/deep-methods.md.
PUBLISHED = {
    "source-only": 76.1,
    "dan": 80.4,
    "dann": 82.2,
    "rtn": 81.6,
    "jan": 84.3,
    "adda": 82.9,
    "can": 90.6,
    "gvb-gd": 89.3,
    "gsda": 89.7,
    "srdc": 90.8,
}


def accuracy(name, task, arguments):
    stem = "_".join([name, *task, Path(arguments.backbone).name, str(arguments.steps)])
    result, checkpoint = (arguments.runs / f"{stem}.{end}" for end in ("txt", "checkpoint"))
    if not result.exists():
        source, target = (find_images(arguments.data / "office31-images" / side) for side in task)
        model = make_method(
            name, backbone=arguments.backbone, n_steps=arguments.steps, checkpoint=checkpoint
        )
        model.fit(source.files, source.labels, X_target=target.files)
        with replacing(result) as temporary:
            temporary.write_text(str(100 * np.mean(model.transduction_ == target.labels)))
        checkpoint.unlink()
    return float(result.read_text())


def rows(arguments):
    for name in arguments.method:
        scores = [accuracy(name, task, arguments) for task in TASKS]
        yield [name, *np.round([*scores, np.mean(scores)], 1), PUBLISHED.get(name, "")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds office31-images")
    parser.add_argument("--runs", type=Path, required=True, help="for checkpoints and results")
    parser.add_argument("--method", nargs="+", default=list_methods("deep"))
    parser.add_argument("--backbone", default="resnet-50")
    parser.add_argument("--steps", type=int, default=None)
    arguments = parser.parse_args()
    arguments.steps = arguments.steps or "auto"
    tasks = [f"{source[0]}→{target[0]}".upper() for source, target in TASKS]
    print_table(["method", *tasks, "mean", "published"], rows(arguments))


if __name__ == "__main__":
    main()
