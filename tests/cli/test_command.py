"""`lrda predict`, `lrda demo`, and what only shows in a process of its own."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from toy import shifted_blobs

from lrda import LRDA
from lrda.cli.options import parse_settings
from lrda.workflow import predicting


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "lrda", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_imports_no_numerics():
    modules = imported_by("--help")
    assert "typer" in modules and not modules & {"numpy", "sklearn", "polars", "torch"}


def test_version(lrda):
    assert lrda("--version").stdout.startswith("lrda 0.")


def test_predict_in_a_new_process_imports_little(lrda, rows, target):
    lrda("adapt source.csv target.csv --model m.lrda")
    target[target.columns[::-1]].to_csv("new.csv", index=False)
    modules = imported_by("predict", "m.lrda", "new.csv", "-o", "new-labels.csv")
    assert "polars" in modules and not modules & {"sklearn", "torch", "matplotlib", "dask"}
    assert [row["label"] for row in rows("new-labels.csv")] == [row["label"] for row in rows()]


def test_predict_remembers_the_columns_and_ignores_the_block_size(lrda, rows, target, monkeypatch):
    renamed = target.rename(columns={"label": "kind", "id": "serial"})
    renamed.to_csv("t.csv", index=False)
    lrda("adapt t.csv t.csv --label kind --id serial --ignore f3 --model m.lrda")
    assert lrda("predict m.lrda t.csv -o whole.csv").stderr == ""
    monkeypatch.setattr(predicting, "_ROWS_A_BLOCK", 7)
    assert lrda("predict m.lrda t.csv -o blocks.csv --json")["accuracy"] == 1
    assert rows("blocks.csv") == rows("whole.csv")
    assert rows("blocks.csv")[-1]["id"] == "0119"


def test_predict_with_a_model_saved_from_python(lrda, rows, table):
    task = shifted_blobs()
    LRDA().fit(task.X_source, task.y_source * 1.0, X_target=task.X_target).save("m.lrda")
    table("one.csv", task.X_target[:1])
    lrda("predict m.lrda one.csv")
    assert [row["label"] for row in rows()] == [str(task.y_target[0])]
    assert "overwrite an input" in lrda("predict m.lrda one.csv -o m.lrda", exit_code=2).stderr
    assert "not an lrda model" in lrda("predict one.csv one.csv --json", exit_code=2)["error"]


def test_demo_gains_on_the_source_classifier(lrda):
    summary = lrda("demo --json")
    assert summary["accuracy"] > summary["source_only_accuracy"] + 0.05
    assert list(Path().iterdir()) == []


def test_a_full_disk_has_its_own_exit_code_and_keeps_the_earlier_file(lrda, target, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("predictions.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in lrda("adapt source.csv target.csv", exit_code=4).stderr
    assert Path("predictions.csv").read_text() == "earlier"


def test_a_missing_extra_says_what_to_install(lrda, target, monkeypatch):
    monkeypatch.setattr("lrda.errors.find_spec", lambda name: None)
    assert "[vision]" in lrda("adapt source.csv target.csv --method dann", exit_code=3).stderr


SLOW_WRITE = """
import signal, time, typer
from lrda.cli.console import running
from lrda.files import writing_table
from lrda.progress import track

def work():
    with running(), writing_table("p.csv"):
        for step in track(range(600), "Working", 600):
            time.sleep(0.1)
            if step == 5:
                print("under way", flush=True)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
typer.run(work)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_progress_shows_time_remaining_and_ctrl_c_stops_cleanly():
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_WRITE],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "FORCE_COLOR": "1", "TERM": "xterm"},
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        _, shown = process.communicate(timeout=30)
    assert process.returncode == 130
    assert "Working" in shown and "0:0" in shown and "Interrupted" in shown
    assert "Traceback" not in shown
    assert list(Path().iterdir()) == []


def test_settings_are_typed():
    settings = ["n-steps=5", "rate=1e-3", "view=auto", "on=True", "cap=none", "sizes=[4, 2]"]
    expected = {"n_steps": 5, "rate": 0.001, "view": "auto", "on": True, "cap": None}
    assert parse_settings(settings) == {**expected, "sizes": [4, 2]}
