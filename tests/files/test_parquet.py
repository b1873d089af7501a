"""Indexes and unusual types in Parquet, read whole and in blocks."""

import uuid
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pyarrow import parquet

from lrda import InputError
from lrda.files import open_dataset, read_dataset, writing_table

pytestmark = pytest.mark.filterwarnings("ignore:.*not used as features")
X = np.random.default_rng(0).normal(size=(60, 2))
FRAME = pd.DataFrame(X, columns=["a", "b"]).assign(label=["x", "y"] * 30)


@pytest.fixture(params=[read_dataset, open_dataset])
def read(request, tmp_path, parquet_reader):
    def read_table(table):
        table = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table)
        parquet.write_table(table, tmp_path / "t.parquet", row_group_size=25)
        return request.param(tmp_path / "t.parquet")

    return read_table


@pytest.mark.parametrize("name", ["id", "visit"])
@pytest.mark.parametrize("ids", [range(1, 61), range(500, 380, -2), [at**3 for at in range(60)]])
def test_an_index_gives_the_ids(read, name, ids):
    dataset = read(FRAME.set_axis(pd.Index(ids, name=name)))
    assert dataset.ids.tolist() == list(map(str, ids))
    assert_array_equal(dataset.X[:], X)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.set_axis(pd.Index([1, 2, 3] * 20, name="visit")),
        FRAME.assign(u=np.linspace(0, 1, 60), v=["p", "q"] * 30).set_index(["u", "v"]),
        FRAME.assign(__null_dask_index__=[*range(30)] * 2),
        FRAME.assign(RowNumber=np.arange(60) ** 2),
        FRAME.set_index("label"),
    ],
)
def test_an_index_is_never_a_feature(read, frame):
    dataset = read(frame)
    assert_array_equal(dataset.X[:], X)
    assert dataset.y.tolist() == FRAME["label"].tolist()


def test_times_keep_the_clock_of_their_zone(read):
    times = [datetime(2024, 1, 1) + timedelta(hours=7 * at) for at in range(60)]
    dataset = read(FRAME.assign(seen=pd.DatetimeIndex(times).tz_localize("+05:30")))
    assert dataset.X[:]["seen"].to_list() == times


def test_decimals_uuids_tensors_and_durations(read):
    ids = [uuid.UUID(int=at) for at in range(60)]
    columns = {
        "id": pa.array([id.bytes for id in ids], pa.uuid()),
        "price": pa.array([Decimal("1.25")] * 60, pa.decimal256(50, 2)),
        "wait": pa.array([timedelta(minutes=1.5)] * 60),
        "patch": pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(60, 2, 1)),
        "label": pa.array([Decimal(0), Decimal(1)] * 30, pa.decimal128(18, 9)),
    }
    dataset = read(pa.table(columns))
    assert_array_equal(dataset.X[:], np.column_stack([[1.25] * 60, [90] * 60, X]))
    assert (dataset.ids.tolist(), dataset.y.tolist()) == (list(map(str, ids)), ["0", "1"] * 30)


@pytest.mark.parametrize("open_file", [read_dataset, open_dataset])
def test_a_cut_file_is_refused_quietly(tmp_path, capfd, open_file, parquet_reader):
    (path := tmp_path / "t.parquet").write_bytes(FRAME.to_parquet()[:-100])
    with pytest.raises(InputError, match="not a Parquet file, or is damaged"):
        open_file(path)
    assert capfd.readouterr().err == ""


def test_pieces_are_written_as_one_file(tmp_path):
    with writing_table(tmp_path / "p[1].parquet") as write:
        for rows in np.split(np.arange(6), 3):
            write({"id": rows, "label": np.where(rows > 1, "a", None)})
    [path] = tmp_path.iterdir()
    expected = {"id": [*range(6)], "label": [None, None, *"aaaa"]}
    assert parquet.ParquetFile(path).read().to_pydict() == expected
