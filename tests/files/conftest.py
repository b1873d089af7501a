import pytest


@pytest.fixture(params=["with pyarrow", "without"])
def parquet_reader(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr("lrda.files.parquet_readers.find_spec", lambda name: None)
