import numpy as np
import pytest
from scipy.io import savemat
from toy import shifted_blobs

from lrda.datasets import Benchmark


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LRDA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def blobs():
    """Hard enough that settings change the accuracy."""
    task = shifted_blobs(60, 8, spread=2.5)
    return Benchmark("blobs", {"a": task[:2], "b": task[2:]}, [("a", "b"), ("b", "a")])


@pytest.fixture
def surf_folder(tmp_path):
    """Small files under the names of two of SURF's four domains."""
    task = shifted_blobs(30, 8)
    (folder := tmp_path / "data").mkdir()
    for name, (X, y) in {"amazon": task[:2], "webcam": task[2:]}.items():
        savemat(folder / f"{name}_SURF_L10.mat", {"fts": np.exp(X / 4), "labels": y + 1})
    return folder
