"""The `.lrda` file. The models in `format-1` were saved once and must always open."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file
from toy import shifted_blobs

from lrda import LRDA, InputError, list_methods, load

KEPT = Path(__file__).parent / "format-1"
TASK = shifted_blobs(30, 8, shift=0.5)


@pytest.fixture
def saved(tmp_path):
    labels = np.array(["007", "=cat", "ü"])[TASK.y_source]
    model = LRDA().fit(TASK.X_source, labels, X_target=TASK.X_target)
    model.save(tmp_path / "m.lrda")
    return model, tmp_path / "m.lrda"


def rewrite(path, change):
    with safe_open(path, "numpy") as file:
        tensors, header = {key: file.get_tensor(key) for key in file.keys()}, file.metadata()  # noqa: SIM118
    change(tensors, header)
    save_file(tensors, path, header)


def test_a_new_process_predicts_the_same(saved):
    model, path = saved
    rows = TASK.X_target.tolist()
    code = f"import lrda; print(lrda.load({str(path)!r}).predict_proba({rows}).tolist())"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    np.testing.assert_allclose(json.loads(printed), model.predict_proba(TASK.X_target), atol=1e-6)


def test_results_and_parameters_come_back(saved):
    model, path = saved
    loaded = load(path)
    assert loaded.get_params() == model.get_params()
    assert loaded.transduction_.tolist() == model.transduction_.tolist()
    assert loaded.estimated_accuracy_range_ == model.estimated_accuracy_range_
    assert loaded.suggest(3).tolist() == model.suggest(3).tolist()


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.lrda")), ids=lambda path: path.stem)
def test_models_of_format_1_still_open(path):
    if path.stem in list_methods("deep"):
        pytest.importorskip("torch")
    kept = json.loads((KEPT / "expected.json").read_text())
    np.testing.assert_allclose(load(path).predict_proba(kept["X"]), kept[path.stem], atol=2e-3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: b"",
        lambda data: b"\x80\x04K\x01.",
    ],
    ids=["cut", "one bit", "empty", "pickle"],
)
def test_a_damaged_file_is_refused(saved, damage):
    path = saved[1]
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_a_newer_file_says_to_upgrade(saved):
    rewrite(saved[1], lambda tensors, header: header.update(version="99"))
    with pytest.raises(InputError, match="Upgrade"):
        load(saved[1])


def test_a_failed_save_leaves_the_earlier_file(saved):
    model, path = saved
    before, model.note_ = path.read_bytes(), object()
    with pytest.raises(InputError, match="cannot be saved"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
