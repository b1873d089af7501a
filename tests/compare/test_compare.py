import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from toy import shifted_blobs
from typer.testing import CliRunner

from lrda import InputError, errors, make_method
from lrda.cli.app import app
from lrda.compare import DEFAULT_METHODS, compare_methods
from lrda.compare.ranking import Neighborhoods, agreement, coherence

QUICK = ["svm", "jda", "coral"]
TASK = shifted_blobs(90, shift=12, seed=1)


def compare(task=TASK, **options):
    return compare_methods(task.X_source, task.y_source, X_target=task.X_target, **options)


def scores(comparison):
    return {entry.method: entry.score for entry in comparison.ranking}


def test_signals_on_known_answers():
    codes = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]])
    pairs = Neighborhoods(np.arange(4), np.array([[1], [0], [3], [2]]))
    assert_allclose(coherence(codes, pairs), [1, -1, 0])
    assert_allclose(
        agreement(np.array([[0, 0, 0, 0], [0, 0, 0, 1], [1, 1, 1, 1]])), [3 / 8, 4 / 8, 1 / 8]
    )


def test_a_method_that_fails_on_the_shift_ranks_last():
    comparison = compare(true_labels=TASK.y_target)
    assert set(scores(comparison)) == set(DEFAULT_METHODS)
    assert comparison.best.accuracy == 1
    assert (comparison.ranking[-1].method, comparison.ranking[-1].accuracy < 0.8) == ("svm", True)


def test_true_labels_only_fill_in_the_accuracy():
    wrong = np.where(np.arange(90) < 30, (TASK.y_target + 1) % 3, np.nan)
    blind, told = compare(methods=QUICK), compare(methods=QUICK, true_labels=wrong)
    assert scores(blind) == scores(told)
    assert (blind.best.accuracy, told.best.accuracy) == (None, 0)


def test_interleaved_targets_and_sparse_rows_score_like_plain_ones():
    X, y = np.vstack([TASK.X_source, TASK.X_target]), np.append(TASK.y_source, [0] * 90)
    domains = np.append([0] * 90, [-2, -1] * 45)
    mixed = compare_methods(sparse.csr_array(X), y, sample_domain=domains, methods=QUICK)
    assert scores(mixed) == pytest.approx(scores(compare(methods=QUICK)))


def test_own_estimators_are_cloned_and_a_refusal_keeps_its_reason():
    models = {"narrow": make_method("jda", n_components=3), "odd": make_method("sa", cost=-1)}
    comparison = compare(methods=models)
    assert_array_equal(comparison.best.model.transduction_, TASK.y_target)
    assert not hasattr(models["narrow"], "transduction_")
    assert comparison.refused["odd"].startswith("cost must be")


def test_a_missing_extra_is_a_refusal(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert "'vision' extra" in compare(methods=["svm", "DANN"]).refused["dann"]


@pytest.mark.parametrize("n_rows", [1, 2])
def test_tiny_targets(n_rows):
    comparison = compare(TASK._replace(X_target=TASK.X_target[:n_rows]), methods=QUICK)
    assert np.isfinite(list(scores(comparison).values())).sum() == 3


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"X_target": None}, {}, "no target"),
        ({"X_target": TASK.X_target * np.nan}, {}, "^X_target contains NaN"),
        ({"X_target": TASK.X_target[:, :5]}, {}, "No method could run.*has 5 features"),
        ({}, {"methods": ["jdaa"]}, "Did you mean 'jda'"),
        ({}, {"methods": []}, "at least one"),
        ({}, {"true_labels": [0, 1]}, "2 labels for 90 rows"),
        ({}, {"true_labels": ["0"] * 90}, "both hold text"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(InputError, match=message):
        compare(TASK._replace(**change), **{"methods": QUICK} | options)


@pytest.fixture
def command(tmp_path):
    def run(task, *arguments, labelled=True):
        paths = [str(tmp_path / name) for name in ("source.csv", "target.csv")]
        for path, X, y in zip(paths, task[::2], task[1::2], strict=True):
            frame = pd.DataFrame(X).add_prefix("f")
            if labelled or path == paths[0]:
                frame["label"] = np.array(["007", "cat", "-1"])[y]
            frame.to_csv(path, index=False)
        return CliRunner().invoke(app, ["compare", *paths, *arguments], catch_exceptions=False)

    return run


def test_command_shows_accuracy_only_where_labels_exist(command):
    result = json.loads(command(TASK, "-m", "svm", "-m", "jda", "--json").stdout)
    assert (result["best"], result["ranking"][0]["accuracy"]) == ("jda", 1)
    blind = command(TASK, "-m", "svm", "-m", "jda", labelled=False).stdout
    assert "accuracy" not in blind
    assert "lrda adapt --method jda" in blind


def test_command_shows_a_refusal_beside_the_ranking(command):
    result = command(shifted_blobs(7100, 2), "-m", "otgl", "-m", "1nn")
    assert result.exit_code == 0
    assert "otgl did not run: OTGL pairs every source row" in result.stdout


def test_command_refuses_an_unknown_method_before_reading():
    result = CliRunner().invoke(app, ["compare", "absent", "absent", "-m", "jdaa"])
    assert (result.exit_code, "Did you mean" in result.stderr) == (2, True)
