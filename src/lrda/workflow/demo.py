"""A pair of domains that needs no download: printed digits and handwritten ones."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_digits

from lrda.atomic import replacing

_CANVAS, _SIDE = 64, 8


def write_digits(source: Path, target: Path) -> None:
    """Write digits in Pillow's built-in font, and scikit-learn's handwritten ones, as .npz."""
    for path, (X, y) in ((source, printed_digits()), (target, load_digits(return_X_y=True))):
        with replacing(path) as temporary:
            np.savez_compressed(temporary, X=X.astype(np.float32), y=y)


def printed_digits(n_rows: int = 1000, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Randomly distorted digits as 8 x 8 pixels from 0 to 16, and their labels."""
    rng = np.random.default_rng(seed)
    font = ImageFont.load_default(size=40)
    glyphs = [[_glyph(digit, font, stroke) for stroke in (0, 1, 2)] for digit in range(10)]
    y = np.arange(n_rows) % 10
    return np.array([_distorted(glyphs[digit][rng.integers(3)], rng) for digit in y]), y


def _glyph(
    digit: int, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, stroke: int
) -> Image.Image:
    image = Image.new("L", (_CANVAS, _CANVAS))
    centre = (_CANVAS / 2, _CANVAS / 2)
    ImageDraw.Draw(image).text(centre, str(digit), 255, font, anchor="mm", stroke_width=stroke)
    return image


def _distorted(glyph: Image.Image, rng: np.random.Generator) -> np.ndarray:
    corners = np.array([0, 0, 0, 1, 1, 1, 1, 0]) * _CANVAS + rng.normal(size=8) * 7
    warped = glyph.transform(
        glyph.size, Image.Transform.QUAD, corners.tolist(), Image.Resampling.BILINEAR
    )
    slant = rng.uniform(-0.3, 0.3)
    shear = (1, slant, -slant * _CANVAS / 2, 0, 1, 0)
    image = warped.transform(glyph.size, Image.Transform.AFFINE, shear).rotate(rng.uniform(-12, 12))
    image = image.crop(image.getbbox())
    # Like the handwritten digits: the full height, centred, with a margin at the sides.
    width = round(image.height * rng.uniform(0.55, 0.8))
    square = Image.new("L", (image.height, image.height))
    square.paste(image.resize((width, image.height)), ((image.height - width) // 2, 0))
    return np.asarray(square.resize((_SIDE, _SIDE), Image.Resampling.BOX)).ravel() * (16 / 255)
