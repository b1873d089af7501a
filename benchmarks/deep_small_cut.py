"""End to end on a small cut of Office-31, amazon→webcam, with ResNet-18 on a processor.

"methods" interrupts each deep method, resumes it, saves and loads it, and labels images
that it has not seen. "finetune" compares LRDA before and after the backbone is fine-tuned.
"""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from timing import print_table

from lrda import LRDA, list_methods, load, make_method
from lrda.estimators.deep.finetune import finetune
from lrda.estimators.deep.inputs import pretrained_backbone
from lrda.progress import listening
from lrda.vision import export_backbone, extract_features, find_images


def cut(folder, n_classes, part):
    """A slice of the images of each of the first classes, in a fixed random order."""
    images = find_images(folder)
    paths, labels = np.array(images.files), np.array(images.labels)
    rng = np.random.default_rng(0)
    classes = np.unique(labels)[:n_classes]
    rows = np.concatenate([rng.permutation(np.flatnonzero(labels == c))[part] for c in classes])
    return paths[rows], labels[rows]


def percent(predicted, labels):
    return f"{100 * np.mean(predicted == labels):.1f}"


def interrupt(description, done, total):
    if description == "Training" and done == 1:
        raise KeyboardInterrupt


def method_rows(root, backbone, scratch):
    source = cut(root / "amazon", 10, slice(12))
    target, unseen = (cut(root / "webcam", 10, part) for part in (slice(8), slice(8, 12)))
    for name in list_methods("deep"):
        model = make_method(name, backbone=backbone, image_size=64, batch_size=12, device="cpu")
        stages = {"n_steps": 30, "warm_up_steps": 10, "adaptation_steps": 10}
        model.set_params(
            **{key: steps for key, steps in stages.items() if key in model.get_params()},
            steps_per_epoch=15,
            checkpoint=scratch / "checkpoint",
            checkpoint_seconds=0,
        )
        with suppress(KeyboardInterrupt), listening(interrupt):
            model.fit(*source, X_target=target[0])
        model.set_params(checkpoint_seconds=60).fit(*source, X_target=target[0])
        model.save(scratch / "model.lrda")
        model.checkpoint.unlink()
        predicted = load(scratch / "model.lrda").predict(unseen[0])
        yield name, percent(model.transduction_, target[1]), percent(predicted, unseen[1])


def finetune_rows(root, backbone, scratch):
    X, y = cut(root / "amazon", 31, slice(12))
    X_target, y_target = cut(root / "webcam", 31, slice(10))

    def lrda_on(folder):
        source, target = (extract_features(paths, backbone=folder).X for paths in (X, X_target))
        return percent(LRDA().fit(source, y, X_target=target).transduction_, y_target)

    frozen = scratch / "frozen"
    export_backbone(pretrained_backbone(backbone, image_size=112)[0], frozen)
    yield "frozen", lrda_on(frozen)
    common = {"backbone": frozen, "n_steps": 100, "batch_size": 16, "device": "cpu"}
    yield "fine-tuned on the source", lrda_on(finetune(X, y, scratch / "source", **common).folder)
    tuned = finetune(X, y, scratch / "both", X_target=X_target, **common)
    yield "fine-tuned on LRDA's labels too", percent(tuned.after.transduction_, y_target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["methods", "finetune"])
    parser.add_argument("--data", type=Path, required=True, help="holds office31-images")
    parser.add_argument("--backbone", default="resnet18.tv_in1k")
    arguments = parser.parse_args()
    header, rows = {
        "methods": (["method", "target, %", "unseen images, %"], method_rows),
        "finetune": (["backbone", "LRDA, %"], finetune_rows),
    }[arguments.part]
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.data / "office31-images"
        print_table(header, rows(root, arguments.backbone, Path(scratch)))


if __name__ == "__main__":
    main()
