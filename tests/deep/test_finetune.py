"""Fine-tuning a backbone, and the commands that train on images."""

import csv
import json

import numpy as np
import pytest
from safetensors.numpy import load_file
from typer.testing import CliRunner

from lrda import InputError
from lrda.cli.app import app
from lrda.estimators.deep.finetune import finetune, most_confident
from lrda.vision import extract_features

QUICK = ["--set", "n_steps=50", "--set", "batch_size=8"]


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def labels_in(path):
    with path.open(encoding="utf-8-sig") as file:
        return [row["label"] for row in csv.DictReader(file)]


def test_the_folder_holds_the_trained_backbone(pictures, backbone_folder, tmp_path):
    tuned = finetune(
        pictures.source,
        pictures.labels,
        tmp_path / "net",
        backbone=backbone_folder(),
        n_steps=3,
        image_size=24,
    )
    assert (tuned.n_images, tuned.after) == (18, None)
    before, after = (
        extract_features(pictures.source, backbone=folder)
        for folder in (backbone_folder(), tuned.folder)
    )
    assert after.backbone["preprocessing"]["height"] == 24
    weights = [
        load_file(folder / "model.safetensors")["conv1.0.weight"]
        for folder in (backbone_folder(), tuned.folder)
    ]
    assert 0 < np.abs(weights[0] - weights[1]).max() < 0.1
    assert before.X.shape == after.X.shape


def test_with_a_target_it_trains_on_confident_labels_and_refits(
    pictures, backbone_folder, tmp_path
):
    tuned = finetune(
        pictures.source,
        pictures.labels,
        tmp_path / "net",
        X_target=pictures.target,
        backbone=backbone_folder(),
        target_share=0.5,
        n_steps=50,
        batch_size=8,
    )
    assert tuned.n_images == 18 + 9
    features = extract_features(pictures.target, backbone=tuned.folder).X
    np.testing.assert_array_equal(tuned.after.predict(features), pictures.labels)


def test_confidence_is_ranked_within_each_class():
    first = np.array([0.99, 0.45, 0.9, 0.4, 0.95, 0.97])
    assert most_confident(np.c_[first, 1 - first], 0.5).tolist() == [0, 3, 5]


def test_no_other_file_is_overwritten(pictures, backbone_folder, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    refusals = {
        backbone_folder(): "is the backbone to start from",
        tmp_path: "that lrda did not write",
        tmp_path / "config.json": "no writable folder",
    }
    for folder, message in refusals.items():
        with pytest.raises(InputError, match=message):
            finetune(pictures.source, pictures.labels, folder, backbone=backbone_folder())


def test_the_command_on_a_source_alone(pictures, backbone_folder, tmp_path):
    source, net = pictures.root / "source", tmp_path / "net"
    assert (
        run("finetune", source, "-o", net, "--backbone", backbone_folder(), *QUICK)["images"] == 18
    )
    assert run("extract", source, "-o", tmp_path / "f.npz", "--backbone", net)["images"] == 18
    assert "need a TARGET" in run("finetune", source, "--model", tmp_path / "m.lrda")["error"]


@pytest.mark.parametrize("command", ["finetune", "adapt"])
def test_commands_train_resume_and_predict(command, pictures, backbone_folder, tmp_path):
    table, model = tmp_path / "labels.csv", tmp_path / "m.lrda"
    own = {
        "finetune": ["-o", tmp_path / "net", "--predictions", table],
        "adapt": ["-o", table, "--method", "jan", "--end-to-end"],
    }
    domains = pictures.root / "source", pictures.root / "target"
    arguments = [command, *domains, *own[command], *QUICK, "--backbone", backbone_folder()]
    arguments += ["--model", model, "--checkpoint", tmp_path / "run"]
    assert run(*arguments)["accuracy"] == 1
    assert run(*arguments)["accuracy"] == 1
    assert "another random_state" in run(*arguments, "--set", "random_state=1")["error"]
    run("predict", model, domains[1], "-o", tmp_path / "new.csv")
    assert labels_in(table) == labels_in(tmp_path / "new.csv") == pictures.labels.tolist()
