import numpy as np
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LRDA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "features"


@pytest.fixture(scope="session")
def make_backbone():
    """Writes a tiny random transformer for 32 px images to a folder."""
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    from lrda.vision import export_backbone

    def make(folder, seed=0):
        torch.manual_seed(seed)
        arguments = {"img_size": 32, "patch_size": 8, "depth": 2, "init_values": 0.7}
        model = timm.create_model("test_vit", num_classes=0, **arguments)
        model.pretrained_cfg["input_size"] = (3, 32, 32)
        model.lrda_model_args = arguments
        export_backbone(model, folder)
        return folder

    return make


@pytest.fixture(scope="session")
def backbone(make_backbone, tmp_path_factory):
    return make_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture
def picture():
    """Makes a smooth colourful image that differs for each seed."""

    def make(seed=0, size=(60, 40)):
        coarse = np.random.default_rng(seed).integers(256, size=(4, 6, 3), dtype=np.uint8)
        return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)

    return make


@pytest.fixture
def files(tmp_path, picture):
    """Eleven images in two class folders."""
    paths = [tmp_path / "images" / ("cat", "dög")[i > 4] / f"{i:02}.png" for i in range(11)]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        picture(seed).save(path)
    return paths
