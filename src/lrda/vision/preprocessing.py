"""How an image becomes a network's input. Needs no torch."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from lrda.vision.decoding import decode

# JPEG's own scaling is coarse. Leaving it this margin keeps the features those of a full decode.
_DRAFT_MARGIN = 2


@dataclass(frozen=True)
class Preprocessing:
    """Scale, crop the centre and normalise, as timm's evaluation transform does."""

    height: int
    width: int
    crop_pct: float
    """The crop's share of the scaled image's side."""
    crop_mode: str
    """"squash" ignores the aspect ratio; any other mode keeps it."""
    interpolation: str
    mean: list[float]
    std: list[float]

    def pixels(self, content: bytes) -> np.ndarray:
        """An image file's content as uint8 of shape (height, width, 3), not yet normalised."""
        width, height = (math.floor(side / self.crop_pct) for side in (self.width, self.height))
        image = decode(content, at_least=_DRAFT_MARGIN * max(width, height))
        if self.crop_mode != "squash":
            if image.width * height < image.height * width:
                height = width * image.height // image.width
            else:
                width = height * image.width // image.height
        left, top = round((width - self.width) / 2), round((height - self.height) / 2)
        x_step, y_step = image.width / width, image.height / height
        # Resampling only the crop gives the same pixels, and is cheap even for a panorama.
        box = (
            max(left * x_step, 0),
            max(top * y_step, 0),
            min((left + self.width) * x_step, image.width),
            min((top + self.height) * y_step, image.height),
        )
        resample = Image.Resampling[self.interpolation.upper()]
        return np.asarray(image.resize((self.width, self.height), resample, box))
