"""Models that were saved in format 2 must always open, and give what they gave then."""

import json
import re
import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from safetensors.numpy import load as load_tensors
from scipy import sparse

import lrda
from lrda import load
from lrda.estimators.storage import FORMAT_VERSION
from lrda.workflow import predict

CASES = sorted((Path(__file__).parent / "format-2").glob("*.zip"))
READERS = {".npy": np.load, ".npz": sparse.load_npz, ".parquet": pl.read_parquet}
# Float32 rounding differs between processors, and the labels' sharpening magnifies it.
ROUNDING = 2e-3


@pytest.fixture
def facts(request, tmp_path, monkeypatch):
    """Of one file of `make_format_2.py`, which is unpacked into the current folder."""
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(request.param)
    facts = json.loads(Path("facts.json").read_text())
    if facts["needs"]:
        pytest.importorskip(facts["needs"])
    facts["arguments"] = [
        READERS[Path(entry).suffix](entry) if isinstance(entry, str) else entry
        for entry in facts["arguments"]
    ]
    return facts


def cases(*patterns):
    chosen = [case for case in CASES if any(map(case.match, patterns))]
    assert chosen
    return pytest.mark.parametrize("facts", chosen, indirect=True, ids=lambda case: case.stem)


def assert_same(found, expected, name):
    found = np.asarray(found)
    if found.dtype.kind == "f" and found.size:
        np.testing.assert_allclose(found, expected, rtol=ROUNDING, atol=ROUNDING, err_msg=name)
    else:
        assert found.tolist() == expected, name


@cases("*")
def test_it_opens_whole_and_saves_again(facts):
    load("model.lrda").save("again.lrda")
    for model in load("model.lrda"), load("again.lrda"):
        assert json.loads(json.dumps(model.get_params())).items() >= facts["parameters"].items()
        for name, expected in facts["results"].items():
            assert_same(getattr(model, name), expected, name)
        for method, keywords, expected in facts["calls"]:
            assert_same(getattr(model, method)(*facts["arguments"], **keywords), expected, method)


@cases("table-updated.zip", "unit-updated.zip", "numbers*")
def test_it_still_suggests_and_updates(facts):
    model, (rows,) = load("model.lrda"), facts["arguments"]
    assert len(set(model.suggest(5).tolist())) == 5
    before, after = facts["calls"][0][2], model.update(rows).transduction_
    assert np.corrcoef(before, after)[0, 1] > 0.8


@cases("command.zip")
def test_the_command_reads_new_files_as_it_read_the_first(facts):
    (table,) = facts["arguments"]
    keys = [f"row {number}" for number in range(len(table))]
    table.with_columns(note=7, key=pl.Series(keys)).write_csv("new.csv")
    predict("model.lrda", "new.csv", "labels.csv")
    written = pl.read_csv("labels.csv")
    assert (written["id"].to_list(), written["label"].to_list()) == (keys, facts["calls"][0][2])


def test_every_record_of_this_format_has_a_saved_model():
    """A record without one is new, so it needs a new format."""
    assert FORMAT_VERSION == 2, "Save models in the new format, and move this test to them."
    code = "".join(path.read_text("utf-8") for path in Path(lrda.__file__).parent.rglob("*.py"))
    saved = set()
    for case in CASES:
        with ZipFile(case) as archive:
            tree = load_tensors(archive.read("model.lrda"))["tree"].tobytes().decode()
        saved |= set(re.findall(r'"record": "(.+?)"', tree))
    assert set(re.findall(r'^@record\("(.+?)"\)', code, re.MULTILINE)) == saved
