"""`lrda update`."""

from pathlib import Path

import numpy as np
from toy import shifted_blobs

from lrda import load


def test_update_gives_the_librarys_result_and_keeps_the_old_model(lrda, rows, table, target):
    lrda("adapt source.csv target.csv --model old.lrda")
    Path("source.csv").unlink()
    task, old = shifted_blobs(), Path("old.lrda").read_bytes()
    batch = task.X_target + 1.5
    table("batch.csv", batch, task.y_target)
    summary = lrda("update old.lrda batch.csv --model new.lrda --json")
    assert summary["accuracy"] > 0.95 and summary["shift_after"] is None
    assert Path("old.lrda").read_bytes() == old
    expected = load("old.lrda").update(batch)
    confidence = [float(row["confidence"]) for row in rows()]
    np.testing.assert_allclose(confidence, expected.transduction_confidence_, atol=1e-4)
    proba = load("new.lrda").predict_proba(batch)
    np.testing.assert_allclose(proba, expected.predict_proba(batch), atol=1e-6)
    assert not np.array_equal(proba, load("old.lrda").predict_proba(batch))
    assert lrda("update new.lrda batch.csv --model newer.lrda --json")["accuracy"] > 0.95


def test_refusals(lrda, target):
    def error(line):
        return lrda(f"update m.lrda target.csv {line} --json", exit_code=2)["error"]

    lrda("adapt source.csv target.csv --target source.csv --model m.lrda")
    assert "overwrite an input" in error("--model m.lrda")
    assert "overwrite an input" in error("--model new.lrda -o target.csv")
    assert "--target-number" in error("--model new.lrda")
    lrda("update m.lrda target.csv --model new.lrda --target-number 2")
    lrda("adapt source.csv target.csv --method coral --model m.lrda")
    assert "cannot be updated" in error("--model new.lrda")
