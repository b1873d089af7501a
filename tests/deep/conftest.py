from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

COLOURS = {"blue": (30, 40, 220), "green": (40, 200, 50), "red": (220, 30, 40)}


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LRDA_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """Noisy coloured squares in class folders. The target's are darker."""
    root, rng = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    files = {"source": [], "target": []}
    for domain, brightness in (("source", 1.0), ("target", 0.7)):
        for name, colour in COLOURS.items():
            (root / domain / name).mkdir(parents=True)
            for number in range(6):
                pixels = brightness * np.array(colour) + rng.normal(0, 20, (40, 48, 3))
                files[domain].append(root / domain / name / f"{number}.png")
                Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(files[domain][-1])
    return SimpleNamespace(root=root, labels=np.repeat(list(COLOURS), 6), **files)


@pytest.fixture(scope="session")
def backbone_folder(tmp_path_factory):
    """Makes a timm network with random weights for 32 px images, so that nothing is downloaded."""
    torch = pytest.importorskip("torch")
    from lrda.vision import create_backbone, export_backbone

    root = tmp_path_factory.mktemp("backbones")

    def make(name="test_resnet"):
        if not (root / name).exists():
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(0)
                model = create_backbone(name, pretrained=False)
            if not hasattr(model, "set_input_size"):
                model.pretrained_cfg |= {"input_size": (3, 32, 32)}
            export_backbone(model, root / name)
        return root / name

    return make
