"""Image files as training rows, decoded in threads while the network works."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from lrda.errors import InputError
from lrda.progress import track
from lrda.vision.decoding import decode, open_rgb, read_bytes
from lrda.vision.preprocessing import Preprocessing

CROP_SHARE = 224 / 256
_BATCHES_AHEAD = 2


class ImageRows:
    """Images as a backbone expects them. Only a few batches are in memory at a time."""

    rows_per_block = 32

    def __init__(self, paths: np.ndarray, preprocessing: Preprocessing) -> None:
        self.paths, self.preprocessing = paths, preprocessing

    def __len__(self) -> int:
        return len(self.paths)

    def stream(
        self, batches: Iterable[np.ndarray], device: torch.device, seeds: np.ndarray | None = None
    ) -> Iterator[Tensor]:
        waiting: deque[list[Future[np.ndarray]]] = deque()
        pool = ThreadPoolExecutor(os.process_cpu_count())
        try:
            for step, rows in enumerate(batches):
                waiting.append(
                    [
                        pool.submit(self._centre_crop, path)
                        if seeds is None
                        else pool.submit(self._random_crop, path, [seeds[step], place])
                        for place, path in enumerate(self.paths[rows])
                    ]
                )
                if len(waiting) > _BATCHES_AHEAD:
                    yield self._as_input(waiting.popleft(), device)
            while waiting:
                yield self._as_input(waiting.popleft(), device)
        finally:
            pool.shutdown(cancel_futures=True)

    def content(self) -> Iterator[np.ndarray]:
        for path in self.paths:
            yield np.frombuffer(read_bytes(path), dtype=np.uint8)

    def _centre_crop(self, path: str) -> np.ndarray:
        try:
            return self.preprocessing.pixels(read_bytes(path))
        except InputError as error:
            raise InputError(f"The image {path} cannot be read: {error}.") from None

    def _random_crop(self, path: str, seed: list[int]) -> np.ndarray:
        """As if the image were scaled to 256, cropped anywhere to 224, and mirrored by chance."""
        wanted = np.array([self.preprocessing.width, self.preprocessing.height])
        image = open_rgb(path, at_least=int(wanted.max() / CROP_SHARE))
        size = np.array(image.size)
        zoom = size / wanted
        crop = (
            CROP_SHARE * wanted * (zoom if self.preprocessing.crop_mode == "squash" else zoom.min())
        )
        rng = np.random.default_rng(seed)
        left, top = rng.random(2) * (size - crop)
        box = (left, top, left + crop[0], top + crop[1])
        resample = Image.Resampling[self.preprocessing.interpolation.upper()]
        pixels = np.asarray(image.resize(wanted.tolist(), resample, box))
        return pixels[:, ::-1] if rng.random() < 0.5 else pixels

    def _as_input(self, images: list[Future[np.ndarray]], device: torch.device) -> Tensor:
        pixels = torch.from_numpy(np.stack([image.result() for image in images])).to(device)
        mean, std = torch.tensor([self.preprocessing.mean, self.preprocessing.std], device=device)
        # The permutation leaves the channels last in memory, where convolutions are fastest.
        return ((pixels / 255 - mean) / std).permute(0, 3, 1, 2)


def as_paths(X: Any, name: str) -> np.ndarray:
    """A sequence of image paths, or one column of them, as a vector of text."""
    paths = np.asarray(X, dtype=object)
    paths = paths[:, 0] if paths.shape[1:] == (1,) else paths
    if paths.ndim != 1 or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            f"With a backbone, {name} must be a sequence of paths of image files. For a folder, "
            "pass lrda.vision.find_images(folder).files; for extracted features, set backbone=None."
        )
    if not len(paths):
        raise InputError(f"{name} holds no images.")
    return np.array([os.fspath(path) for path in paths], dtype=object)


def unreadable(paths: Sequence[str | os.PathLike[str]] | np.ndarray) -> dict[int, str]:
    """The rows whose image cannot be decoded, each with the reason."""

    def problem(path: str | os.PathLike[str]) -> str | None:
        try:
            decode(read_bytes(path), at_least=1)
        except InputError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        problems = track(pool.map(problem, paths), "Checking images", len(paths))
        return {row: reason for row, reason in enumerate(problems) if reason}


def require_readable(paths: np.ndarray) -> None:
    """Fail now on an image that would otherwise end the training hours later."""
    if problems := unreadable(paths):
        row, reason = next(iter(problems.items()))
        more = f" Nor can {len(problems) - 1} more." if len(problems) > 1 else ""
        raise InputError(f"The image {paths[row]} cannot be read: {reason}.{more}")
