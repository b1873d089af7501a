"""Features that stay on disk give what the same data gives in memory."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from toy import patients

from lrda import InputError
from lrda.estimators.encoding import encoded
from lrda.estimators.encoding_fit import encoding_for
from lrda.files import Layout, StoredRows, check_outputs, open_dataset, read_dataset
from lrda.tables.stored import Stacked

X = np.random.default_rng(0).normal(size=(1200, 6)).astype(np.float32)
Y = np.array(["007", "cat", "a/b"])[np.arange(len(X)) // 400]
FRAME = pd.DataFrame(X).add_prefix("f").assign(label=Y, id=[f"é{row}" for row in range(len(X))])


@pytest.fixture(autouse=True)
def small_blocks_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lrda.tables.stored._BLOCK_BYTES", 4000)
    monkeypatch.setattr("lrda.files.parquet_parts._BATCH_VALUES", 1)


def assert_rows(stored, expected=X):
    assert isinstance(stored, StoredRows) and stored.shape == expected.shape
    picked = np.array([700, 3, 3, 5, len(expected) - 1, 0])
    spans = [slice(0, 90), slice(90, 600), slice(95, 99), slice(5, 5), slice(None, None, -7)]
    for rows in (*spans, slice(None), picked):
        np.testing.assert_array_equal(stored[rows], expected[rows])
    stored[10:20]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(stored))[20:30], expected[20:30])


def write_parts(frame=FRAME):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    Path("parts/.part-0.parquet.crc").touch()
    frame[:0].to_parquet("parts/empty.parquet")
    for number in range(12):
        part = frame[number * 100 : number * 100 + 100]
        part[part.columns[:: -1 if number % 2 else 1]].to_parquet(f"parts/part-{number}.parquet")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "<i2"])
@pytest.mark.parametrize("shape", [(-1, 6), (-1, 2, 3)])
def test_npy(order, dtype, shape):
    np.save("x.npy", (X * 9).reshape(shape).astype(dtype, order=order))
    whole, stored = read_dataset("x.npy").X, open_dataset("x.npy").X
    assert_rows(stored, whole)
    assert stored.dtype == whole.dtype


def test_npy_with_its_labels_in_a_column():
    np.save("x.npy", np.column_stack([X, np.arange(len(X)) % 2]))
    np.save("records.npy", FRAME.drop(columns="id").to_records(False, {"label": "U3"}))
    matrix, records = open_dataset("x.npy", label="last"), open_dataset("records.npy")
    assert_rows(matrix.X)
    assert_rows(records.X)
    assert matrix.y[-2:].tolist() == ["0", "1"] and records.y.tolist() == Y.tolist()


@pytest.mark.parametrize("place", ["one.parquet", "parts", "by-label"])
def test_parquet(place, parquet_reader):
    FRAME.to_parquet("one.parquet", row_group_size=700)
    FRAME.sort_values("label", kind="stable").to_parquet("by-label", partition_cols="label")
    write_parts()
    expected = FRAME.sort_values("label", kind="stable") if place == "by-label" else FRAME
    dataset = open_dataset(place)
    assert_rows(dataset.X, X[expected.index])
    assert dataset.y.tolist() == expected["label"].tolist()
    assert dataset.ids.tolist() == expected["id"].tolist()
    np.testing.assert_array_equal(read_dataset(place).X, X[expected.index])
    like = Layout(2, ["F4", "f1"])
    with pytest.warns(UserWarning, match="not used as features"):
        assert_rows(open_dataset(place, like=like).X, X[expected.index][:, [4, 1]])


def test_parquet_with_a_column_of_vectors_and_late_labels(parquet_reader):
    late = np.where(np.arange(len(X)) < 1100, None, Y)
    pd.DataFrame({"embedding": list(X), "label": late}).to_parquet("x.parquet")
    dataset = open_dataset("x.parquet")
    assert_rows(dataset.X)
    assert dataset.y.tolist() == late.tolist()


@pytest.mark.parametrize("version", [2, 3])
def test_zarr(version):
    zarr = pytest.importorskip("zarr")
    zarr.create_array("array", data=X, chunks=(250, 4), zarr_format=version)
    group = zarr.open_group("group.zarr", zarr_format=version)
    group.create_array("X", data=X.reshape(-1, 2, 3))
    group.create_array("other", data=-X)
    group.create_array("y", shape=Y.shape, dtype=str)[:] = Y.astype("T")
    assert_rows(open_dataset("array").X)
    assert_rows(open_dataset("group.zarr").X)
    assert_rows(open_dataset("group.zarr:other").X, -X)
    assert read_dataset("group.zarr").y.tolist() == Y.tolist()
    next(path for path in Path("array").rglob("*0") if path.is_file()).write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        read_dataset("array")


def test_selecting_and_stacking_read_nothing_yet():
    np.save("x.npy", X)
    dataset, keep = open_dataset("x.npy"), np.arange(len(X)) % 4 > 0
    assert_rows(dataset.take(keep).X, X[keep])
    assert_rows(
        Stacked([X[:50], dataset.X, sparse.csr_array(X[:9])]), np.vstack([X[:50], X, X[:9]])
    )
    with pytest.raises(IndexError):
        dataset.X[keep]


def test_a_late_bad_cell_is_named_with_its_file():
    bad = FRAME.copy()
    bad.loc[1105, "f2"] = np.inf
    write_parts(bad)
    np.save("x.npy", bad.iloc[:, :6])
    with pytest.raises(InputError, match=r"part-11\.parquet, row 6, column 'f2' holds 'inf'"):
        open_dataset("parts").X[:]
    with pytest.raises(InputError, match=r"x\.npy contains infinity in row 1105, column 2"):
        open_dataset("x.npy").X[:]


def test_damaged_and_unequal_files():
    write_parts()
    np.save("x.npy", X)
    Path("x.npy").write_bytes(Path("x.npy").read_bytes()[:-5])
    with pytest.raises(InputError, match="ends before its last row"):
        open_dataset("x.npy").X[:]
    np.save("x.npy", X.astype(object))
    with pytest.raises(InputError, match="never unpickles"):
        open_dataset("x.npy")
    FRAME.drop(columns="f3").to_parquet("parts/z.parquet")
    with pytest.raises(InputError, match=r"z\.parquet differ in the column 'f3'"):
        open_dataset("parts")
    shutil.copy("x.npy", "parts/z.parquet")
    with pytest.raises(InputError, match=r"z\.parquet is not a Parquet file"):
        open_dataset("parts")
    Path("parts/_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        open_dataset("parts")


@pytest.mark.parametrize(
    ("mark", "kind"),
    [(".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
@pytest.mark.parametrize("place", [".", "parts"])
def test_tables_that_keep_old_rows_are_refused(mark, kind, place):
    write_parts()
    Path(mark).parent.mkdir()
    Path(mark).touch()
    with pytest.raises(InputError, match=f"{kind} table"):
        open_dataset(place)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_npy_fields_with_names_beyond_latin_1():
    np.save("x.npy", FRAME.iloc[:, :2].set_axis(["長さ", "größe"], axis=1).to_records(False))
    assert open_dataset("x.npy").feature_names == ["長さ", "größe"]


@pytest.mark.filterwarnings("ignore:.*not used as features")
def test_gaps_and_categories_are_encoded_alike_whole_and_in_blocks():
    frame = pd.DataFrame(patients(2400)[0])
    frame["late"] = [None] * 1200 + ["p", "q", "r"] * 400
    frame["late_number"] = [None] * 2000 + [0.5, 2] * 200
    frame.to_parquet("x.parquet", row_group_size=500)
    whole, stored = read_dataset("x.parquet").X, open_dataset("x.parquet").X
    assert isinstance(stored, StoredRows) and stored[np.array([9, 3])].equals(whole[[9, 3]])
    encoding = encoding_for(whole)
    assert encoding.coders["late"].levels == ["p", "q", "r"] and "late_number" in encoding.kinds
    assert encoding_for(stored) == encoding
    expected = encoded(whole, encoding, "X")
    assert_rows(encoded(stored, encoding, "X"), expected)
    pytest.importorskip("dask")
    assert encoding_for(stored.to_dask()) == encoding
    np.testing.assert_array_equal(encoded(stored.to_dask(), encoding, "X").compute(), expected)


def test_no_output_becomes_a_part():
    write_parts()
    check_outputs(["parts/p.csv", "p.parquet"], ["parts"])
    with pytest.raises(InputError, match="would become a part"):
        check_outputs(["parts/p.parquet"], ["parts"])
