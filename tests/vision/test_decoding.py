import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from lrda import InputError
from lrda.vision import open_rgb
from lrda.vision.preprocessing import Preprocessing


def distance(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[(name, "RGB") for name in ("a.JPG", "a.png", "a.webp", "a.TIFF", "a.bmp", "a.gif")],
        *[("a.png", mode) for mode in ("1", "L", "LA", "P", "RGBA")],
        ("a.jpg", "L"),
        ("a.jpg", "CMYK"),
        ("a.tif", "CMYK"),
    ],
)
def test_formats_and_modes_give_the_same_picture(tmp_path, picture, name, mode):
    saved = picture().convert(mode)
    saved.save(tmp_path / name)
    image = open_rgb(tmp_path / name)
    assert image.mode == "RGB"
    assert distance(image, saved.convert("RGB")) < 8


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        ("a.png", "<u2", 65535),
        ("a.tif", ">u2", 65535),
        ("a.tif", "<u2", 4095),
        ("a.tif", "<i4", 255),
        ("a.tif", "<f4", 1),
    ],
)
def test_deep_images_are_scaled_and_not_clipped(tmp_path, picture, name, dtype, white):
    grey = picture().convert("L")
    Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype)).save(tmp_path / name)
    assert distance(open_rgb(tmp_path / name), grey.convert("RGB")) < 0.1


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_transparent_pixels_are_white(tmp_path, mode):
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).convert(mode).save(tmp_path / "a.png")
    assert np.all(np.asarray(open_rgb(tmp_path / "a.png")) == 255)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_exif_rotation_is_applied(tmp_path, picture, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture().rotate(90, expand=True).save(tmp_path / name, exif=exif)
    assert distance(open_rgb(tmp_path / name), picture()) < 8


@pytest.mark.filterwarnings("ignore:.*EXIF")
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_malformed_exif_is_passed_over(tmp_path, picture, name):
    picture().save(tmp_path / name, exif=b"Exif\0\0rubbish and more")
    assert distance(open_rgb(tmp_path / name), picture()) < 8


def test_a_large_jpeg_is_decoded_small(tmp_path, picture):
    picture(size=(1200, 800)).save(tmp_path / "a.jpg")
    assert open_rgb(tmp_path / "a.jpg", at_least=150).size == (300, 200)


def test_unreadable_files_are_named_with_the_cause(tmp_path, picture):
    path = tmp_path / "a.jpg"
    picture(size=(400, 400)).save(path)
    cut = path.read_bytes()[:2000]
    for content, cause in [(cut, "damaged"), (b"", "empty"), (b"<html>", "not a JPEG")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=rf"a\.jpg.*{cause}"):
            open_rgb(path)
    with pytest.raises(InputError, match=r"gone\.jpg.*no such file"):
        open_rgb(tmp_path / "gone.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, picture, side):
    picture().save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match="more than 150 megapixels"):
        open_rgb(tmp_path / "a.png")


@pytest.mark.parametrize("size", [(300, 300), (641, 480), (90, 250), (20, 15), (900, 3)])
@pytest.mark.parametrize(
    ("crop", "crop_mode"), [((64, 64), "center"), ((64, 64), "squash"), ((48, 80), "center")]
)
def test_the_crop_is_timms(tmp_path, picture, size, crop, crop_mode):
    data = pytest.importorskip("timm.data")
    picture(size=size).save(tmp_path / "a.png")
    settings = {"crop_pct": 0.875, "crop_mode": crop_mode, "interpolation": "bicubic"}
    expected = data.create_transform((3, *crop), normalize=False, **settings)(picture(size=size))
    pixels = Preprocessing(*crop, mean=[], std=[], **settings).pixels(
        (tmp_path / "a.png").read_bytes()
    )
    assert distance(pixels, expected.permute(1, 2, 0).numpy()) < (0.05 if crop[0] == 64 else 2)
