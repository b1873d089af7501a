"""Folders made here, and downloads from a server on loopback."""

import hashlib
import shutil
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat

from lrda import InputError
from lrda.datasets import benchmark, download, list_benchmarks, load_benchmark
from lrda.datasets.catalogue import catalogue
from lrda.vision import extraction

X = np.arange(24.0).reshape(6, 4)
Y = np.array([1, 2, 3, 1, 2, 3])
PUBLISHED = [name for name, parts in catalogue().items() if parts[0].file]


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Takes the place of the real addresses in every test."""
    root, requests = tmp_path / "served", []
    root.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_error(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as http:
        Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        for name in ("FILE_ADDRESS", "ARCHIVE_ADDRESS"):
            path = getattr(download, name).split("/", 3)[3]
            monkeypatch.setattr(download, name, f"http://127.0.0.1:{http.server_port}/{path}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("LRDA_CACHE", str(tmp_path / "cache"))
        yield SimpleNamespace(root=root, requests=requests)
        http.shutdown()


@pytest.fixture
def colour_backbone(monkeypatch):
    """An image's features are its first pixel. Returns the backbones that were asked for."""
    asked = []

    def extract(paths, backbone):
        asked.append(backbone)
        pixels = [Image.open(path).getpixel((0, 0)) for path in paths]
        return extraction.Extraction(np.array(pixels, dtype=np.float32), {}, {}, 0)

    monkeypatch.setattr(extraction, "extract_features", extract)
    monkeypatch.setattr(benchmark, "require_extra", lambda *_: None)
    return asked


def write_published(name, folder_of):
    """Each domain holds X plus its position."""
    contents = {}
    for position, part in enumerate(catalogue()[name]):
        features, labels = part.variables
        content = contents.setdefault(folder_of(part) / part.file, {})
        content[features] = (X.T if features.startswith("X_") else X) + position
        content[labels] = Y[:, None].astype(float)
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        savemat(path, content)


def serve(name, server, monkeypatch):
    """Publish small files, and give their checksums to the parts that have one."""
    write_published(name, lambda part: server.root / part.address)
    parts = []
    for part in catalogue()[name]:
        digest = hashlib.sha256((server.root / part.address / part.file).read_bytes()).hexdigest()
        parts.append(replace(part, sha256=part.sha256 and digest))
    monkeypatch.setitem(catalogue(), name, parts)


def write_images(folder, domains, inner=""):
    for domain in domains:
        for label, colour in {"bike": "red", "mug": "blue"}.items():
            (folder / domain / inner / label).mkdir(parents=True)
            Image.new("RGB", (32, 32), colour).save(folder / domain / inner / label / "1.png")


@pytest.mark.parametrize("name", PUBLISHED)
def test_downloads_once_and_reads_each_domain(name, server, monkeypatch, capfd):
    serve(name, server, monkeypatch)
    load_benchmark(name)
    loaded = load_benchmark(name)
    assert len(server.requests) == len({part.file for part in catalogue()[name]})
    for position, (rows, labels) in enumerate(loaded.domains.values()):
        assert_array_equal(rows, (X + position).astype(np.float32), strict=True)
        assert_array_equal(labels, Y, strict=True)
    assert len(loaded.tasks) == {"mnist-usps": 2, "coil20": 2, "pie": 20, "office31-fc7": 6}.get(
        name, 12
    )
    assert load_benchmark(name, download.download_folder()).tasks == loaded.tasks
    assert capfd.readouterr() == ("", "")


def test_a_fine_tuned_target_goes_with_its_source(server, monkeypatch):
    serve("office31-fc7", server, monkeypatch)
    files = {part.name: part.file for part in catalogue()["office31-fc7"]}
    source, target = load_benchmark("office31-fc7").tasks[3]
    assert (files[source], files[target]) == ("dslr_dslr_fc7.mat", "dslr_webcam_fc7.mat")


def test_a_wrong_checksum_is_refused_and_not_kept(server):
    write_published("coil20", lambda part: server.root / part.address)
    with pytest.raises(OSError, match=r"(?s)COIL_1.mat.*SHA256.*--data"):
        load_benchmark("coil20")
    assert not list(download.download_folder().rglob("*.mat"))


def test_a_damaged_cache_is_fetched_again(server, monkeypatch):
    serve("coil20", server, monkeypatch)
    load_benchmark("coil20")
    (download.download_folder() / "coil20" / "COIL_1.mat").write_bytes(b"cut")
    assert_array_equal(load_benchmark("coil20").domains["coil1"][0], X)
    assert len(server.requests) == 2


def test_an_error_page_without_a_checksum_is_not_kept(server, monkeypatch):
    serve("pie", server, monkeypatch)
    next(server.root.rglob("PIE05.mat")).write_text("<html>Sign in to the network</html>")
    with pytest.raises(OSError, match="not a MATLAB file"):
        load_benchmark("pie")
    serve("pie", server, monkeypatch)
    assert len(load_benchmark("pie").tasks) == 20


@pytest.mark.parametrize("name", ["surf", "office31-resnet50"])
def test_a_dead_link_names_the_address_and_the_way_out(name, colour_backbone):
    with pytest.raises(OSError, match=r"(?s)Could not download http://127.*404.*--data"):
        load_benchmark(name)
    assert not [path for path in download.download_folder().rglob("*") if path.is_file()]


def test_office31_images_are_downloaded_once_for_both_backbones(server, tmp_path, colour_backbone):
    owner, repository, commit, inner = catalogue()["office31-dinov2s"][0].address.split("/", 3)
    top = tmp_path / "tree" / f"{repository}-{commit}"
    write_images(top / inner, ["amazon", "dslr", "webcam"], "images")
    (top / "train.py").touch()
    shutil.make_archive(server.root / owner / repository / "archive" / commit, "zip", top.parent)
    for name in ("office31-resnet50", "office31-dinov2s"):
        loaded = load_benchmark(name)
        assert len(loaded.tasks) == 6
        assert loaded.domains["dslr"][1].tolist() == ["bike", "mug"]
    assert len(server.requests) == 1
    assert set(colour_backbone) == {"resnet50.tv_in1k", "vit_small_patch14_dinov2.lvd142m"}
    assert [path.name for path in download.download_folder().iterdir()] == ["office31-images"]


@pytest.mark.parametrize("real_world", ["Real World", "Real_World", "RealWorld"])
def test_office_home_from_image_folders(tmp_path, colour_backbone, real_world):
    write_images(tmp_path / "own", ["Art", "Clipart", "Product", real_world])
    loaded = load_benchmark("office-home", tmp_path / "own")
    assert len(loaded.tasks) == 12
    assert loaded.domains["real-world"][0].tolist() == [[255, 0, 0], [0, 0, 255]]


def test_images_go_through_a_real_backbone(tmp_path, monkeypatch):
    pytest.importorskip("timm")
    from lrda.vision import create_backbone, export_backbone

    export_backbone(create_backbone("test_resnet", pretrained=False), tmp_path / "net")
    parts = [replace(part, backbone=tmp_path / "net") for part in catalogue()["office-home"]]
    monkeypatch.setitem(catalogue(), "office-home", parts)
    write_images(tmp_path / "office-home-images", ["Art", "Product"])
    rows, labels = load_benchmark("office-home", tmp_path).domains["art"]
    assert labels.tolist() == ["bike", "mug"]
    assert np.abs(rows[0] - rows[1]).max() > 0

    (tmp_path / "office-home-images" / "Art" / "mug" / "2.png").touch()
    with pytest.raises(InputError, match=r"2\.png cannot be read"):
        load_benchmark("office-home", tmp_path)


@pytest.mark.parametrize("subfolder", ["", "office-caltech-surf"])
def test_a_folder_that_lacks_a_domain_gives_the_other_tasks(tmp_path, server, subfolder):
    write_published("surf", lambda _: tmp_path / "data" / subfolder)
    next(tmp_path.rglob("amazon_*")).unlink()
    loaded = load_benchmark("SURF", tmp_path / "data")
    assert (loaded.missing, len(loaded.tasks), server.requests) == (("amazon",), 6, [])


def test_features_files_count_only_for_the_benchmark_that_their_folder_names(tmp_path):
    folder = tmp_path / "office31-dinov2s"
    folder.mkdir()
    for domain in ("amazon", "dslr"):
        np.savez(folder / f"{domain}.npz", X=X.astype(np.float16), y=Y)
    assert_array_equal(load_benchmark("office31-dinov2s", folder).domains["dslr"][1], Y)
    with pytest.raises(InputError, match=r"no task of office31-resnet50\. Expected amazon\.npz"):
        load_benchmark("office31-resnet50", folder)


def test_other_variables_are_named(tmp_path):
    savemat(tmp_path / "COIL_1.mat", {"fea": X, "gnd": Y})
    with pytest.raises(InputError, match="X_src and Y_src, but holds: fea, gnd"):
        load_benchmark("coil20", tmp_path)


def test_unknown_names_and_folders(tmp_path):
    with pytest.raises(InputError, match=", ".join(list_benchmarks())):
        load_benchmark("office")
    with pytest.raises(InputError, match="does not exist"):
        load_benchmark("surf", tmp_path / "absent")


def test_checksums_are_those_of_the_real_files(benchmark_data):
    parts = [part for parts in catalogue().values() for part in parts if part.sha256]
    assert len(parts) == 14
    for part in parts:
        content = (benchmark_data / part.directory / part.file).read_bytes()
        assert hashlib.sha256(content).hexdigest() == part.sha256
