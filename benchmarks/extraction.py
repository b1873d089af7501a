"""Feature extraction beside the plain float32 timm loop, in images a second.

python benchmarks/extraction.py --data FOLDER [CASE]...

Both sides read and decode the files; neither is charged for loading the network.
"""

import argparse
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import timm
import torch
from PIL import Image
from timing import print_table

from lrda import progress
from lrda.vision import create_backbone, extract_features, find_images

# name: backbone, number of images, whether they are 12-megapixel, whether bfloat16 is allowed
CASES = {
    "dinov2": ("dinov2-small", 96, False, True),
    "resnet": ("resnet-50", 96, False, True),
    "dinov2-12mp": ("dinov2-small", 24, True, True),
    "dinov2-float32": ("dinov2-small", 32, False, False),
    "resnet-float32": ("resnet-50", 32, False, False),
}


def plain_loop(model, files):
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    start, features = time.perf_counter(), []
    with torch.inference_mode():
        for first in range(0, len(files), 32):
            batch = [transform(Image.open(f).convert("RGB")) for f in files[first : first + 32]]
            features.append(model(torch.stack(batch)))
    return time.perf_counter() - start, torch.cat(features)


def lrda_loop(backbone, files):
    starts, ends = {}, {}

    def clock(step, done, total):
        ends[step] = time.perf_counter()
        starts.setdefault(step, ends[step])

    with progress.listening(clock):
        X = extract_features(files, backbone=backbone, device="cpu", cache=False).X
    return sum(ends[step] - starts[step] for step in starts), torch.from_numpy(X)


def as_camera_files(files, folder):
    """Enlarged to 4000 x 3000, with a sensor's noise so that the files have a real size."""
    noise = Image.fromarray(
        np.random.default_rng(0).integers(256, size=(3000, 4000, 3), dtype="u1")
    )
    for number, file in enumerate(files):
        large = Image.open(file).convert("RGB").resize(noise.size, Image.Resampling.BILINEAR)
        Image.blend(large, noise, 0.06).save(folder / f"{number}.jpg", quality=92)
    return find_images(folder).files


def measure(case, all_files, repeats):
    backbone, n_images, large, bfloat16 = CASES[case]
    files = all_files[:: len(all_files) // n_images][:n_images]
    model = create_backbone(backbone).eval()
    without = patch("lrda.vision.network.has_fast_bfloat16", return_value=False)
    with tempfile.TemporaryDirectory() as folder, nullcontext() if bfloat16 else without:
        files = as_camera_files(files, Path(folder)) if large else files
        runs = [(*plain_loop(model, files), *lrda_loop(backbone, files)) for _ in range(repeats)]
    plain_times, expected, our_times, found = zip(*runs, strict=True)
    plain, ours = n_images / min(plain_times), n_images / min(our_times)
    cosine = torch.cosine_similarity(expected[0], found[0]).min()
    return case, f"{plain:.1f}", f"{ours:.1f}", f"{ours / plain:.2f}", f"{cosine:.5f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    arguments = parser.parse_args()
    files = find_images(arguments.data / "office31-images").files
    print_table(
        ["case", "plain loop", "lrda", "ratio", "least cosine"],
        (measure(case, files, arguments.repeats) for case in arguments.cases or CASES),
    )


if __name__ == "__main__":
    main()
