import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from lrda import InputError, progress
from lrda.cli.app import app
from lrda.errors import MissingExtraError
from lrda.files import read_dataset
from lrda.vision import extract_features


def assert_same(X, expected):
    np.testing.assert_allclose(X, expected, atol=0.03)


def test_rows_follow_the_paths_and_failures_keep_theirs(files, backbone):
    expected = extract_features(files, backbone=backbone, cache=False).X
    assert np.abs(np.diff(expected, axis=0)).max(axis=1).min() > 0.1
    files[0].write_bytes(b"")
    files[5].unlink()
    extraction = extract_features(files[::-1], backbone=backbone)
    assert extraction.n_cached == 0
    assert extraction.failures == {5: "no such file or directory", 10: "it is empty"}
    assert np.isnan(extraction.X[[5, 10]]).all()
    assert_same(extraction.X[extraction.readable], expected[::-1][extraction.readable])


def test_nothing_readable_is_an_error(files, backbone):
    files[0].write_bytes(b"")
    for paths, cause in [(files[:1], "00.png: it is empty"), ([], "no images"), ("x", "a list")]:
        with pytest.raises(InputError, match=cause):
            extract_features(paths, backbone=backbone)


def test_the_cache_follows_content_and_not_names_or_dates(files, backbone, picture):
    files[0] = files[0].with_suffix(".bmp")
    picture(0).save(files[0])
    first = extract_features(files, backbone=backbone)
    files[1] = files[1].rename(files[1].with_name("renamed.png"))
    before = files[0].stat()
    picture(2).save(files[0])
    os.utime(files[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert files[0].stat().st_size == before.st_size
    second = extract_features(files, backbone=backbone)
    assert second.n_cached == len(files) - 1
    np.testing.assert_array_equal(second.X[1:], first.X[1:])
    assert_same(second.X[0], first.X[2])


def test_a_folder_may_move_but_new_weights_count(tmp_path, files, backbone, make_backbone):
    first = extract_features(files, backbone=backbone)
    copy = shutil.copytree(backbone, tmp_path / "copy")
    moved = extract_features(files, backbone=copy)
    assert (moved.n_cached, moved.backbone["name"]) == (len(files), str(copy))
    saved = json.loads(json.dumps(moved.backbone))
    assert_same(extract_features(files, backbone=saved, cache=False).X, first.X)

    make_backbone(copy, seed=1)
    retrained = extract_features(files, backbone=copy)
    assert retrained.n_cached == 0
    assert np.abs(retrained.X - first.X).max() > 0.5
    with pytest.raises(InputError, match="not the one that the model was fitted with"):
        extract_features(files, backbone=saved)


def test_an_interrupted_run_resumes(files, backbone):
    def interrupt(step, done, total):
        if step == "Extracting features" and done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listening(interrupt):
        extract_features(files, backbone=backbone)
    resumed = extract_features(files, backbone=backbone)
    assert resumed.n_cached == 6
    assert_same(resumed.X, extract_features(files, backbone=backbone, cache=False).X)


def test_a_damaged_cache_is_rebuilt(files, backbone, own_cache):
    expected = extract_features(files, backbone=backbone).X
    for file in own_cache.iterdir():
        file.write_bytes(b"rubbish" * 100)
    with pytest.warns(UserWarning, match="without the feature cache"):
        assert_same(extract_features(files, backbone=backbone).X, expected)
    assert extract_features(files, backbone=backbone).n_cached == len(files)


def test_an_unusable_cache_folder_only_warns(files, backbone, monkeypatch):
    monkeypatch.setenv("LRDA_CACHE", str(files[0]))
    with pytest.warns(UserWarning, match="without the feature cache"):
        assert np.isfinite(extract_features(files, backbone=backbone).X).all()


def test_torch_threads_are_left_as_they_were(files, backbone):
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        extract_features(files, backbone=backbone)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_without_the_extra_the_error_says_what_to_install(files, monkeypatch):
    monkeypatch.setattr("lrda.errors.find_spec", lambda _: None)
    with pytest.raises(MissingExtraError, match=r"pip install .*\[vision\]"):
        extract_features(files)


def test_the_command_writes_features_and_reruns_without_torch(tmp_path, files, backbone):
    files[3].write_bytes(b"not an image")
    output = tmp_path / "features.npz"
    command = ["extract", str(tmp_path / "images"), "-o", str(output), "--backbone", str(backbone)]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 0, result.output
    assert "cat/03.png is left out" in result.stderr
    dataset = read_dataset(output)
    assert dataset.y.tolist() == ["cat"] * 4 + ["dög"] * 6
    assert dataset.ids[3] == "cat/04.png"
    assert dataset.backbone["name"] == str(backbone)
    assert_same(dataset.X[3], extract_features([files[4]], backbone=backbone).X[0])

    rerun = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "lrda", *command, "--json"],
        capture_output=True,
        text=True,
        check=True,
    )
    summary = json.loads(rerun.stdout)
    assert (summary["cached"], list(summary["unreadable"])) == (10, ["cat/03.png"])
    imported = {line.split("|")[-1].strip() for line in rerun.stderr.splitlines()}
    assert "numpy" in imported
    assert "torch" not in imported


def test_the_command_does_not_overwrite_an_image(tmp_path, files):
    before = files[0].read_bytes()
    result = CliRunner().invoke(app, ["extract", str(tmp_path / "images"), "-o", str(files[0])])
    assert (result.exit_code, files[0].read_bytes()) == (2, before)
