"""From an image file of any format, mode and orientation to upright 8-bit RGB."""

import os
import stat
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from lrda.errors import InputError, MissingExtraError
from lrda.vision.depth import in_eight_bits

MAX_PIXELS = 150_000_000
MAX_BYTES = 1_000_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")
_TOO_MANY_PIXELS = f"it has more than {MAX_PIXELS // 10**6} megapixels; scale it down"


def open_rgb(path: str | os.PathLike[str], at_least: int | None = None) -> Image.Image:
    """Read an image as upright 8-bit RGB, with white behind anything transparent.

    With `at_least`, a large JPEG is decoded at a half, a quarter or an eighth of its size, as long
    as both sides keep that many pixels. Raises `InputError` if the file cannot be read.
    """
    try:
        return decode(read_bytes(path), at_least)
    except InputError as error:
        raise InputError(f"The image {path} cannot be read: {error}.") from None


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of an image file. An `InputError` gives the reason, without the path."""
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("it is not a file")
        if status.st_size > MAX_BYTES:
            raise InputError(f"it is larger than {MAX_BYTES // 10**9} GB; scale it down")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(str(error.strerror).lower()) from None


def decode(content: bytes, at_least: int | None = None) -> Image.Image:
    """`open_rgb` for a file's content. An `InputError` gives the reason."""
    try:
        image = Image.open(BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if at_least:
            image.draft(None, (at_least, at_least))
        picture = in_eight_bits(image, content)
        with suppress(Exception):  # Malformed EXIF does not make the picture unreadable.
            ImageOps.exif_transpose(picture, in_place=True)
        return _as_rgb(picture)
    except Image.DecompressionBombError:
        raise InputError(_TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        reason = "it is not a JPEG, PNG, WebP, TIFF, BMP or GIF image" if content else "it is empty"
        raise InputError(reason) from None
    except MemoryError, MissingExtraError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds on damaged data.
        raise InputError(f"it is damaged ({error})") from None


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
