"""New domains made from Office-31 photographs, to judge a method on shifts it was not tuned on.

python benchmarks/made_domains.py --data FOLDER -o FEATURES

Writes a features file for plain webcam, and for dslr plain and under each change.
"""

import argparse
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageFilter, ImageMath, ImageOps

from lrda.vision import extract_features, find_images, open_rgb, save_features


def blurred(image):
    return image.filter(ImageFilter.GaussianBlur(min(image.size) / 80))


def sketched(image):
    """Dividing by the local brightness leaves dark lines on white, like a pencil drawing."""
    grey = image.convert("L")
    local = grey.filter(ImageFilter.GaussianBlur(min(image.size) / 50))
    lines = ImageMath.lambda_eval(
        lambda bands: 255 * (bands["grey"] + 1) / (bands["local"] + 1), grey=grey, local=local
    )
    return ImageOps.autocontrast(lines.convert("L"), cutoff=1)


def recoloured(image):
    """Swapped channels, one of them inverted, so that no colour keeps its meaning."""
    red, green, blue = image.split()
    return Image.merge("RGB", (blue, red, ImageOps.invert(green)))


def compressed(image):
    file = BytesIO()
    image.save(file, "JPEG", quality=5)
    return Image.open(file)


CHANGES = (blurred, sketched, recoloured, compressed)


def make_domain(source, change, folder):
    """Copy the class folders of `source` into `folder`, with `change` applied to each image."""
    images = find_images(source)
    for path, file in zip(images.paths, images.files, strict=True):
        copy = (folder / path).with_suffix(".bmp")
        copy.parent.mkdir(parents=True, exist_ok=True)
        change(open_rgb(file)).save(copy)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--backbone", default="resnet18.a1_in1k")
    arguments = parser.parse_args()
    office = arguments.data / "office31-images"
    with tempfile.TemporaryDirectory() as scratch:
        folders = [office / "webcam", office / "dslr"] + [
            make_domain(office / "dslr", change, Path(scratch, f"dslr-{change.__name__}"))
            for change in CHANGES
        ]
        for folder in folders:
            images = find_images(folder)
            extraction = extract_features(images.files, backbone=arguments.backbone)
            save_features(arguments.output / f"{folder.name}.npz", images, extraction)


if __name__ == "__main__":
    main()
