"""Writing predictions, and checking where they go."""

import csv
import os

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrda import InputError
from lrda.files import check_outputs, writing_table
from lrda.files.spreadsheet import as_text, as_typed


def block(labels):
    confidence = [np.nan if label is None else 0.5 for label in labels]
    return {"label": np.array(labels, dtype=object), "confidence": np.array(confidence)}


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.parquet"])
def test_blocks_make_one_table(tmp_path, name):
    path = tmp_path / "new" / name
    with writing_table(path) as write:
        write(block([None]))
        write(block(["007", "-1", 'a,"b"\nc', "a\rb"]))
    if name == "p.parquet":
        frame = pl.read_parquet(path)
    else:
        separator = "," if name == "p.csv" else "\t"
        frame = pl.read_csv(path, separator=separator, schema_overrides={"label": pl.String})
    assert frame["label"].to_list() == [None, "007", "-1", 'a,"b"\nc', "a\rb"]
    assert frame["confidence"].to_list() == [None, 0.5, 0.5, 0.5, 0.5]
    assert list(path.parent.iterdir()) == [path]


def test_formulas_stay_text_and_plain_labels_stay_as_typed(tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", " =A1", "\t1"]
    plain = ["-1", "+1", "-0.5", "007", "+", "-", "a=b", "'tis"]
    with writing_table(tmp_path / "p.csv") as write:
        write(block(formulas + plain))
    with (tmp_path / "p.csv").open(newline="") as file:
        written = [row["label"] for row in csv.DictReader(file)]
    assert written == [f"'{formula}" for formula in formulas] + plain


@given(st.text(alphabet="'=+-@1a \t", max_size=5))
def test_the_guard_is_undone_on_reading(text):
    assert as_typed(as_text(text)) == text


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_an_interrupted_write_leaves_the_earlier_file(tmp_path, name):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(KeyboardInterrupt), writing_table(tmp_path / name) as write:
        write(block(["a"]))
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    for name in ("s.csv", "b.xlsx", "photos/a.jpg", "photos/config.json", "photos/p.csv"):
        (tmp_path / name).touch()
    (tmp_path / "link.csv").symlink_to("s.csv")
    os.link("s.csv", "hard.csv")
    return ["s.csv", "b.xlsx:Sheet2", "photos", None]


@pytest.mark.parametrize(
    "output",
    [
        "s.csv",
        "photos/../s.csv",
        "link.csv",
        "hard.csv",
        "b.xlsx",
        "photos/a.jpg",
        "photos/config.json",
        "absent/../s.csv",
    ],
)
def test_no_output_overwrites_an_input(inputs, output):
    with pytest.raises(InputError, match="overwrite an input"):
        check_outputs([output], inputs)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["p.csv", "photos/../p.csv"], "Two outputs"),
        (["photos"], "is a folder"),
        (["s.csv/p.csv"], "is not a folder"),
    ],
)
def test_unusable_outputs(inputs, outputs, message):
    with pytest.raises(InputError, match=message):
        check_outputs(outputs, inputs)


def test_an_earlier_result_inside_an_input_folder_may_be_replaced(inputs, tmp_path):
    check_outputs(["photos/p.csv", "new/m.lrda", None], inputs)
    assert not (tmp_path / "new").exists()
