"""The features file that `lrda extract` writes."""

import json
import os
from typing import Any

import numpy as np

from lrda.atomic import replacing
from lrda.vision.extraction import Extraction
from lrda.vision.folders import ImageList


def save_features(path: str | os.PathLike[str], images: ImageList, extraction: Extraction) -> None:
    """Write an .npz file with `X`, `path`, `backbone` (JSON) and, with class folders, `y`.

    Unreadable images are left out. An image outside the class folders has an empty `y`.
    """
    rows = extraction.readable if extraction.failures else slice(None)
    arrays: dict[str, Any] = {
        "X": extraction.X[rows],
        "path": np.array(images.paths)[rows],
        "backbone": json.dumps(extraction.backbone),
    }
    if images.labels is not None:
        arrays["y"] = np.array([label or "" for label in images.labels])[rows]
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)
