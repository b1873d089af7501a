"""The accuracy and speed of image features, on Office-31: docs/images.md."""

import os
import sys
import tempfile
import time
from itertools import permutations
from pathlib import Path
from statistics import mean

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.metrics.pairwise import paired_cosine_distances
from sklearn.neighbors import KNeighborsClassifier
from tasks import run_parts
from timing import print_table

from lrda import LRDA, progress
from lrda.datasets.catalogue import parts_of
from lrda.datasets.download import fetch_images
from lrda.vision import create_backbone, extract_features, find_images
from lrda.vision.backbones import INT8_BACKBONE

DOMAINS = ("amazon", "dslr", "webcam")
BACKBONES = (INT8_BACKBONE, "dinov2-small", "resnet-50")
N_TIMED = 32


def office_images(folder):
    """The folder of the three domains. Without a data folder, they are downloaded."""
    return folder / "office31-images" if folder else fetch_images(parts_of("office31-resnet50")[0])


def accuracy_row(backbone, office, seeds):
    domains = [find_images(office / domain) for domain in DOMAINS]
    data = [(extract_features(d.files, backbone=backbone).X, d.labels) for d in domains]
    adapted, nearest = [], []
    for (X, y), (X_target, truth) in permutations(data, 2):
        nearest.append(KNeighborsClassifier(1, metric="cosine").fit(X, y).score(X_target, truth))
        for seed in seeds:
            model = LRDA(random_state=seed).fit(X, y, X_target=X_target)
            adapted.append(model.score(X_target, truth))
    return backbone, f"{100 * mean(adapted):.1f}", f"{100 * mean(nearest):.1f}"


def accuracy(folder, seeds):
    """What the default's int8 weights and smaller input cost, over the six tasks."""
    names = INT8_BACKBONE, "dinov2-small"
    rows = (accuracy_row(name, office_images(folder), seeds) for name in names)
    print_table(["backbone", "LRDA()", "nearest neighbour"], rows)


def plain_loop(model, files, forward=None):
    """Timm's own transform, and its model or another `forward`, 32 images a batch."""
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    start, features = time.process_time(), []
    with torch.inference_mode():
        for first in range(0, len(files), 32):
            batch = [transform(Image.open(f).convert("RGB")) for f in files[first : first + 32]]
            features.append(np.asarray((forward or model)(torch.stack(batch))))
    return time.process_time() - start, np.concatenate(features)


def lrda_loop(backbone, files):
    starts, ends = {}, {}

    def clock(step, done, total):
        ends[step] = time.process_time()
        starts.setdefault(step, ends[step])

    with progress.listening(clock):
        X = extract_features(files, backbone=backbone, device="cpu", cache=False).X
    return sum(ends[step] - starts[step] for step in starts), X


def spread(folder):
    files = find_images(office_images(folder)).files
    return files[:: len(files) // N_TIMED][:N_TIMED]


def extraction_row(backbone, folder, repeats=2):
    files, model = spread(folder), create_backbone(backbone).eval()
    runs = [(*plain_loop(model, files), *lrda_loop(backbone, files)) for _ in range(repeats)]
    plain_times, expected, our_times, found = zip(*runs, strict=True)
    plain, ours = N_TIMED / min(plain_times), N_TIMED / min(our_times)
    cosine = 1 - paired_cosine_distances(expected[0], found[0]).max()
    return backbone, f"{plain:.1f}", f"{ours:.1f}", f"{ours / plain:.2f}", f"{cosine:.4f}"


def extraction(folder, seeds):
    """Images a CPU second, beside the plain float32 loop: decoding counts, loading does not."""
    rows = (extraction_row(backbone, folder) for backbone in BACKBONES)
    print_table(["backbone", "plain loop", "lrda", "ratio", "least cosine"], rows)


def runtimes(folder, seeds):
    """The default beside the float32 network in two compiled runtimes, on torch's threads."""
    # Both would send usage reports.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None
    import onnxruntime
    import openvino

    files, model, n_threads = spread(folder), create_backbone().eval(), torch.get_num_threads()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    with tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch, "model.onnx")
        example = torch.zeros(1, 3, 224, 224)
        torch.onnx.export(
            model, example, graph, dynamo=False, input_names=["x"], dynamic_axes={"x": [0]}
        )
        session = onnxruntime.InferenceSession(graph, options)
        compiled = openvino.compile_model(graph, "CPU", {"INFERENCE_NUM_THREADS": n_threads})
    seconds = {
        "plain loop": plain_loop(model, files)[0],
        "ONNX Runtime": plain_loop(model, files, lambda x: session.run(None, {"x": x.numpy()})[0])[
            0
        ],
        "OpenVINO": plain_loop(model, files, lambda x: compiled(x.numpy())[0])[0],
        "lrda": lrda_loop(None, files)[0],
    }
    rows = [(name, f"{len(files) / taken:.1f}") for name, taken in seconds.items()]
    print_table(["", "images a CPU second"], rows)


if __name__ == "__main__":
    run_parts(__doc__, accuracy, extraction, optional=[runtimes])
