"""Backbones from folders as timm writes them, and from a stand-in for Hugging Face."""

import hashlib
import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

from lrda import InputError
from lrda.vision import create_backbone, extract_features
from lrda.vision.backbones import DEFAULT_BACKBONE, preprocessing_of

torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
DINOV2 = f"timm/{DEFAULT_BACKBONE}"


def saved_by_timm(name, folder, **arguments):
    torch.manual_seed(0)
    model = timm.create_model(name, **arguments)
    timm.models._hub.save_for_hf(model, folder, model_args=arguments, safe_serialization=True)
    return folder


@pytest.fixture(scope="module")
def dinov2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dinov2")
    return saved_by_timm(DEFAULT_BACKBONE, folder, embed_dim=12, depth=1, num_heads=1)


@pytest.fixture
def hub(dinov2, tmp_path, monkeypatch):
    """Serves `dinov2` as DINOV2, and refuses anything else as Hugging Face does."""
    import huggingface_hub

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            repository, _, rest = self.path[1:].partition("/resolve/")
            revision, _, name = rest.partition("/")
            status, code, content = 200, "", b""
            if repository != DINOV2:
                status, code = 401, "GatedRepo" if "gated" in repository else "RepoNotFound"
            elif revision not in ("main", "0" * 40):
                status, code = 404, "RevisionNotFound"
            else:
                content = (dinov2 / name).read_bytes()
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    def download(real, *arguments, **options):
        here = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
        return real(*arguments, **options | here | {"cache_dir": tmp_path / "hub"})

    local = partial(download, huggingface_hub.hf_hub_download)
    for module in ("huggingface_hub", "timm.models._hub"):
        monkeypatch.setattr(f"{module}.hf_hub_download", local)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda key: None if key.startswith("layer4") else key, "lack .* such as 'layer4"),
        (lambda key: None if key == "bn1.bias" else key, "lack 1 of .* 'bn1.bias'"),
        (lambda key: f"backbone.{key}", "'backbone.conv1.0.weight': remove the prefix"),
    ],
)
def test_weights_that_leave_layers_random_are_refused(tmp_path, files, change, cause):
    weights = saved_by_timm("test_resnet", tmp_path / "net") / "model.safetensors"
    changed = {change(key): value for key, value in load_file(weights).items() if change(key)}
    save_file(changed, weights)
    with pytest.raises(InputError, match=cause):
        extract_features(files, backbone=tmp_path / "net")


def test_weights_need_no_classifier(tmp_path):
    weights = saved_by_timm("test_resnet", tmp_path) / "model.safetensors"
    kept = {key: value for key, value in load_file(weights).items() if not key.startswith("fc.")}
    save_file(kept, weights)
    np.testing.assert_equal(
        {key: value.numpy() for key, value in create_backbone(tmp_path).state_dict().items()}, kept
    )


def test_a_folder_of_another_library_is_named_as_such(tmp_path):
    saved_by_timm("test_resnet", tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"architectures": ["Dinov2Model"]}))
    with pytest.raises(InputError, match="is not timm's"):
        create_backbone(tmp_path)


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize("name", [None, f"hf-hub:{DINOV2}", f"hf-hub:{DINOV2}@main"])
def test_dinov2_runs_at_224_pixels_wherever_it_comes_from(dinov2, name):
    model = create_backbone(name or dinov2)
    assert (preprocessing_of(model).height, preprocessing_of(model).crop_pct) == (224, 0.875)
    assert model(torch.zeros(1, 3, 224, 224)).shape == (1, 12)
    assert model.lrda_model_args.items() >= {("embed_dim", 12), ("depth", 1), ("img_size", 224)}


def test_a_model_fitted_on_dinov2_at_518_pixels_keeps_its_features(dinov2, files):
    listed = timm.create_model(f"local-dir:{dinov2}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(listed))
    described = extract_features(files[:1], backbone=dinov2).backbone
    described["preprocessing"] |= {"height": 518, "width": 518, "crop_pct": 1.0}
    X = torch.as_tensor(extract_features(files[:1], backbone=described).X)
    assert torch.cosine_similarity(X, listed(transform(Image.open(files[0]))[None])) > 0.999
    assert extract_features(files[:1], backbone=dinov2).backbone["preprocessing"]["height"] == 224


@pytest.mark.usefixtures("hub")
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("someone/gated", "is gated. Accept its terms"),
        ("tim/resnet18", "does not exist on Hugging Face, or is private"),
        (f"{DINOV2}@mian", "has no branch, tag or commit 'mian'"),
    ],
)
def test_a_refusal_of_the_hub_names_its_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        create_backbone(f"hf-hub:{name}")


def test_a_timeout_of_years_does_not_stop_a_download(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    assert create_backbone(f"hf-hub:{DINOV2}").embed_dim == 12
