"""Text, Excel and Parquet tables as people save them."""

import bz2
import gzip
import json
import lzma
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lrda import InputError
from lrda.files import Layout, read_dataset

CLEAN = "id,width,height,label\nr1,1.5,20,007\nr2,-2.25,30,cat\nr3,3,40,NA\n"
X = [[1.5, 20], [-2.25, 30], [3, 40]]
LIKE = Layout(2, ["width", "height"])


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_dataset(tmp_path / name, **options)

    return read_text


def assert_clean(dataset):
    assert_array_equal(dataset.X, X)
    assert dataset.y.tolist() == ["007", "cat", "NA"]
    assert dataset.ids.tolist() == ["r1", "r2", "r3"]


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "only spaces": CLEAN.replace(",", " "),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": "Export, March\nID,4711\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "groups above the header": ",size,size,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("r2", ",,,\n\n  \nr2") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",cat", ', "cat"'),
    "capitals": CLEAN.replace("id,width,height,label", "ID,Width,HEIGHT,Label"),
    "minus sign": CLEAN.replace("-", "−"),
    "numpy header": "# " + CLEAN,
    "excel's unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "r's write.table": re.sub(r"([a-zA-Z]\w*)", r'"\1"', CLEAN[3:]).replace(",", " "),
}


@pytest.mark.parametrize("like", [None, LIKE], ids=["source", "target"])
@pytest.mark.parametrize("form", SAME_TABLE)
def test_forms_of_one_table_read_alike(read, form, like):
    assert_clean(read(SAME_TABLE[form], like=like))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("30", "3O"), "row 3, column 'height' holds '3O'"),
        (CLEAN.replace("30", "inf"), "row 3, column 'height' holds 'inf'"),
        ("Title\n\n" + CLEAN.replace("r2,-2.25", "\nr2,x"), "row 6, column 'width' holds 'x'"),
        ("a;label\n1,234;x\n2,345;y\n", "row 2, column 'a' holds '1,234'"),
        ("a;b;label\n1,5;1.234;x\n2,5;7;y\n", "row 2, column 'b' holds '1.234'"),
        ("a,b,label\n1,12 kg,x\n2,13 kg,y\n", "row 2, column 'b' holds '12 kg'"),
        (CLEAN.replace("cat", "cat,tabby"), "row 3 has a cell in column 5"),
        (CLEAN + "r4,1,2,a\n" * 80 + "r5,1,2,a,,b\n", "row 85 has"),
        (CLEAN.replace("cat", '"cat'), "quote mark"),
        (
            CLEAN.replace("height", "width"),
            "several columns named 'width'.* samples are in columns",
        ),
        ("id,width,label\n", "no rows"),
        ("\n\n", "is empty"),
        ("", "is empty"),
        ("id,note,label\na,some words,x\n", r"no column of .* 'note' \(text\)"),
        (bytes(range(256)), "not text in UTF-8"),
    ],
)
def test_bad_tables_are_refused_by_row_and_column(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_ids_text_dates_and_counters_are_never_features(read):
    rows = [
        f"{i},{900 - 7 * i},{i + 5},note {i},2024-01-01 {i:02}:00,{i % 3}.5,true,x"
        for i in range(12)
    ]
    with pytest.warns(UserWarning) as caught:
        dataset = read("\n".join([",patient_id,sample,note,day,dose,smoker,label", *rows]))
    assert dataset.feature_names == ["dose", "smoker"]
    assert dataset.X[1].tolist() == [1.5, 1]
    told = " ".join(str(warning.message) for warning in caught)
    assert all(name in told for name in ("patient_id", "sample", "note", "day"))


def test_features_may_have_names_that_ids_have_too(read):
    source = read("NO,name,index,label\n0.5,1,7,x\n1.5,1,3,y\n")
    assert (source.feature_names, source.ids.tolist()) == (["NO", "name"], ["7", "3"])
    assert read("name,NO\n1,2\n3,4\n", like=source.layout).X.tolist() == [[2, 1], [4, 3]]


def test_quoted_text_keeps_its_separators_and_line_breaks(read):
    dataset = read('a,label\n1,"x, ""y"";\nz"\n2,5" disk\n3,3" disk\n')
    assert dataset.y.tolist() == ['x, "y";\nz', '5" disk', '3" disk']


@pytest.mark.parametrize("number", ["1,234.5", "1.234,5", "1\xa0234,5", "1'234.5", "1234,5"])
def test_thousands_marks_are_read_where_they_are_certain(read, number):
    assert read(f"a;label\n{number};x\n7;y\n").X.ravel().tolist() == [1234.5, 7]


def test_a_row_of_totals_is_left_out(read):
    with pytest.warns(UserWarning, match="row 5, 'Total'"):
        assert_clean(read(CLEAN + "Total,2.25,90,\n"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("r1", ",cm,kg,\nr1"),
        CLEAN.replace("r1", ",-,-,\nr1"),
        CLEAN + "Source: own survey\n",
        "```\n" + CLEAN + "```\n",
    ],
)
def test_units_and_footnotes_are_no_rows_of_gaps(read, text):
    with pytest.warns(UserWarning, match="holds no values"):
        assert_clean(read(text))


@pytest.mark.parametrize("row", ["r4,,,", "?,?,?,?", ",NA,NA,", ",,,cat"])
def test_a_row_of_gaps_is_a_row(read, row):
    assert_array_equal(read(CLEAN + row).X, [*X, [np.nan] * 2])


def test_named_roles(read):
    dataset = read("Kind,Serial,a,b\nx,01,1,2\ny,02,3,4\n", label="kind", id="serial", ignore=["B"])
    assert (dataset.y.tolist(), dataset.ids.tolist()) == (["x", "y"], ["01", "02"])
    assert dataset.feature_names == ["a"]
    with pytest.raises(InputError, match="no column 'depth' to ignore"):
        read(CLEAN, ignore=["depth"])


def test_target_columns_are_matched_by_name(read):
    with pytest.warns(UserWarning, match="'extra'"):
        dataset = read("Height,extra,width\n20,9,1.5\n", like=LIKE)
    assert dataset.X.tolist() == [[1.5, 20]]
    assert (dataset.y, dataset.ids.tolist()) == (None, [0])
    with pytest.raises(InputError, match="lacks the source's column 'height'"):
        read("width,depth\n1,2\n", like=LIKE)
    with pytest.raises(InputError, match="column 'height' holds 'tall'"):
        read("width,height\n1,tall\n", like=LIKE)


def test_numbers_as_column_names(read):
    source = read("400,410,label\n1,2,x\n3,4,y\n")
    assert read("410,400\n6,5\n400,7\n", like=source.layout).X.tolist() == [[5, 6], [7, 400]]
    assert read("0,1,2\n5,6,7.5\n").X.tolist() == [[5, 6, 7.5]]
    assert read("0,1\n1,0\n").X.tolist() == [[0, 1], [1, 0]]
    assert read("3,3,x\n1,2,y\n", label="3").y.tolist() == ["x", "y"]


@pytest.mark.parametrize("label", ["3", "last"])
@pytest.mark.parametrize(("name", "separator"), [("iris.data", ","), ("iris.txt", "  ")])
def test_without_a_header_no_row_is_lost(read, name, separator, label):
    source = read("1.5,20,x\n-2.25,30,image\n3,40,x\n".replace(",", separator), name, label=label)
    assert_array_equal(source.X, X)
    assert (source.y.tolist(), source.feature_names) == (["x", "image", "x"], None)
    target = read("1,2\n3,4\n".replace(",", separator), name, label=label, like=source.layout)
    assert (target.X.tolist(), target.y) == ([[1, 2], [3, 4]], None)


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("list.csv", "path,label\nsub/a.JPG,cat\nb.png,\n", ["cat", None]),
        ("list.csv", "File Name\nsub\\a.JPG\nb.png\n", None),
        ("list.csv", "sub/a.JPG\nb.png,cat\n", [None, "cat"]),
        ("list.txt", "sub/a.JPG 0\nb.png 1\n", ["0", "1"]),
    ],
)
def test_tables_of_image_paths(read, tmp_path, name, text, labels):
    (tmp_path / "b.png").touch()
    dataset = read(text, name)
    assert dataset.images == [tmp_path / "sub" / "a.JPG", tmp_path / "b.png"]
    assert (None if dataset.y is None else dataset.y.tolist()) == labels


def test_paths_beside_features_are_ids(read):
    dataset = read("path,a,label\ngone.jpg,1,x\n")
    assert (dataset.images, dataset.ids.tolist()) == (None, ["gone.jpg"])
    with pytest.raises(InputError, match=r"names 'gone\.jpg', which is not in"):
        read("path,label\ngone.jpg,x\n")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=8))
def test_numbers_survive_pandas_csv_exactly(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    pd.DataFrame({"a": values, "label": "x"}).to_csv(path)
    assert read_dataset(path).X.ravel().tolist() == values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["café", "€5", "x²", "“Größe”", "µg–°C", "½"])
def test_encodings(read, encoding, word):
    dataset = read(f"{word},label\n1,{word}\n2,x\n".encode(encoding))
    assert (dataset.feature_names, dataset.y.tolist()) == ([word], [word, "x"])


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_text(read, suffix, packer):
    assert_clean(read(packer.compress(CLEAN.encode()), f"table.csv.{suffix}"))
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(packer.compress(CLEAN.encode())[:-9], f"table.csv.{suffix}")


@pytest.mark.filterwarnings("ignore:.*not used as features")
def test_an_index_that_was_saved_twice(read):
    dataset = read(",Unnamed: 0,a,label\n0,0,1.5,x\n1,0,2.5,y\n")
    assert dataset.feature_names == ["a"]


SPECTRA = np.random.default_rng(0).random((8, 6)).round(3)


@pytest.mark.parametrize(
    "names", [range(400, 460, 10), [400.5, 402.1, 403.9, 405.2, 407, 409], np.arange(6, 0, -1) / 10]
)
@pytest.mark.parametrize("label", ["last", "7", None])
def test_a_header_of_numbers_is_never_data(read, names, label):
    frame = pd.DataFrame(SPECTRA, columns=list(names))
    labelled = frame.assign(kind=["x", "y"] * 4) if label else frame
    source = read(labelled.to_csv(index=False), label=label)
    assert_array_equal(source.X, SPECTRA)
    assert label is None or source.y.tolist() == ["x", "y"] * 4
    target = read(frame.to_csv(index=False), label=label, like=source.layout)
    assert (target.X.tolist(), target.y) == (SPECTRA.tolist(), None)


def test_rows_that_rise_are_data(read):
    rising = np.sort(SPECTRA, axis=1)
    assert_array_equal(read(pd.DataFrame(rising).to_csv(index=False, header=False)).X, rising)


@pytest.mark.parametrize("first", ["flat,red,p\n", "flat,,p\n"])
def test_categories_without_a_header_lose_no_row(read, first):
    source = read(first + "flat,red,p\nbell,white,e\n" * 6, "m.data", label="last")
    assert source.X["column 1"].to_list() == ["flat"] + ["flat", "bell"] * 6
    target = read("bell,red\n" * 4, "t.data", label="last", like=source.layout)
    assert (target.X.rows(), target.y) == ([("bell", "red")] * 4, None)


def test_samples_in_columns(read):
    with pytest.warns(UserWarning, match="samples in columns"):
        assert_clean(read("id,r1,r2,r3\nwidth,1.5,-2.25,3\nheight,20,30,40\nlabel,007,cat,NA\n"))
    with pytest.warns(UserWarning, match="samples in columns"):
        assert_array_equal(read("height,20,30,40\nwidth,1.5,-2.25,3\n", like=LIKE).X, X)
    with pytest.warns(UserWarning, match="samples in columns"):
        assert read("label,x,y,x\na,0.0,0.0,1.5\n").y.tolist() == ["x", "y", "x"]
    assert read("label,a,b\nx,1,2\ny,3,4\n").y.tolist() == ["x", "y"]


def test_arff(read):
    head = "% note\n@relation r\n@attribute size numeric\n@attribute doors {2,4}\n"
    head += "@attribute class {yes,'not so'}\n@data\n"
    dataset = read(head + "1.5,2,yes\n?,4,'not so'\n2,?,?\n" * 2, "t.arff")
    assert dataset.X.rows() == [(1.5, "2"), (None, "4"), (2, None)] * 2
    assert dataset.y.tolist() == ["yes", "not so", None] * 2
    with pytest.raises(InputError, match="sparse ARFF"):
        read(head + "{0 1.5, 2 yes}\n", "t.arff")


def write_workbook(path, sheets, corner=(0, 0)):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(corner[0] + at, corner[1], row)
    return path


SHEET = [["id", "width", "height", "label"]] + [
    [f"r{at + 1}", *X[at], label] for at, label in enumerate(["007", "cat", "NA"])
]


def test_workbook_with_notes_and_a_title(tmp_path):
    sheets = {"Notes": [["Measured in March"]], "Data": [["Sizes"], [], *SHEET]}
    assert_clean(read_dataset(write_workbook(tmp_path / "b.XLSX", sheets, corner=(2, 1))))


def test_workbook_keeps_tiny_numbers_and_typed_labels(tmp_path):
    rows = [["a", "label"], [1.23456789e-13, 1], [1 / 3, "01"], [1e21, 2.5]]
    dataset = read_dataset(write_workbook(tmp_path / "b.xlsx", {"S": rows}))
    assert dataset.X.ravel() == pytest.approx([1.23456789e-13, 1 / 3, 1e21], rel=1e-15, abs=0)
    assert dataset.y.tolist() == ["1", "01", "2.5"]


def test_workbook_errors_give_the_sheets_own_row(tmp_path):
    path = write_workbook(tmp_path / "b.xlsx", {"S": [*SHEET, ["r4", 1, "oops", "x"]]}, (3, 0))
    with pytest.raises(InputError, match="row 8, column 'height' holds 'oops'"):
        read_dataset(path)


def test_several_sheets_need_a_choice(tmp_path):
    path = write_workbook(tmp_path / "b.xlsx", {"March": SHEET[:3], "April": SHEET})
    with pytest.raises(InputError, match="sheets 'March', 'April'"):
        read_dataset(path)
    assert_clean(read_dataset(f"{path}:april"))
    with pytest.raises(InputError, match="no sheet 'May'"):
        read_dataset(f"{path}:May")
    path = write_workbook(tmp_path / "c.xlsx", {"Source": SHEET[:3], "Target": SHEET})
    assert_clean(read_dataset(path, side="target"))


def test_parquet_from_pandas(tmp_path):
    frame = pd.DataFrame(SHEET[1:], columns=SHEET[0], index=[7, 3, 5])
    frame.astype({"label": "category"}).to_parquet(tmp_path / "t[1].parquet")
    assert_clean(read_dataset(tmp_path / "t[1].parquet"))


def test_parquet_column_of_vectors(tmp_path):
    path = tmp_path / "t.parquet"
    pl.DataFrame({"embedding": np.float32(X), "label": [1.0, None, 2.0]}).write_parquet(path)
    dataset = read_dataset(path)
    assert_array_equal(dataset.X, np.float32(X), strict=True)
    assert dataset.y.tolist() == ["1", None, "2"]
    pl.DataFrame({"embedding": [[1.0, 2.0], [3.0]]}).write_parquet(path)
    with pytest.raises(InputError, match="row 2, column 'embedding' holds 1 numbers"):
        read_dataset(path)


def test_parquet_nulls_are_gaps(tmp_path):
    pl.DataFrame({"a": [1, None], "label": ["x", "y"]}).write_parquet(tmp_path / "t.parquet")
    assert_array_equal(read_dataset(tmp_path / "t.parquet").X, [[1], [np.nan]])


@pytest.mark.parametrize("gap", ["", " ", "n/a", "NaN", "?", ".", "#DIV/0!"])
def test_marks_of_a_missing_number_are_gaps(read, gap):
    assert_array_equal(read(CLEAN.replace("30", gap)).X, [X[0], [-2.25, np.nan], X[2]])


def test_numbers_among_the_levels_of_a_category(read):
    X = read("children,label\n" + "0,a\n1,b\n3+,a\n" * 9).X
    assert X["children"].to_list() == ["0", "1", "3+"] * 9


def test_a_wide_workbook(tmp_path):
    rows = [[f"f{at}" for at in range(1200)], [at / 7 for at in range(1200)]]
    dataset = read_dataset(write_workbook(tmp_path / "b.xlsx", {"S": rows}))
    assert dataset.X[0] == pytest.approx(rows[1], rel=1e-15)


SENTENCES = [
    f"{start} {thing} {end}"
    for start in ("I bought this", "Sadly, the", "We all agree that the", "Oh, my new")
    for thing in ("kettle", "lamp", "chair")
    for end in ("broke within a week", "works as it should.")
]


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
@pytest.mark.parametrize(
    "first", ["It came a day late", "Awful!", "Well, I left a review", "Would you buy it again?"]
)
def test_sentences_without_a_header_keep_their_first_line(read, name, first):
    lines = [first, *SENTENCES]
    dataset = read("\n".join(lines), name)
    assert dataset.X.to_series().to_list() == lines
    assert dataset.feature_names is None


@pytest.mark.parametrize("classes", [("good", "bad"), ("image", "file"), ("0", "1")])
@pytest.mark.parametrize("first", ["Awful", "It came a day late"])
def test_labelled_sentences_without_a_header_keep_their_first_line(read, first, classes):
    rows = [f"{text}\t{classes[at % 2]}" for at, text in enumerate([first, *SENTENCES])]
    dataset = read("\n".join(rows), "t.tsv", label="last")
    assert dataset.X.to_series().to_list() == [first, *SENTENCES]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("header", ["text", "Customer review", "utterance", "Body_EN"])
def test_a_name_above_sentences_is_their_header(read, header):
    assert read("\n".join([header, *SENTENCES])).feature_names == [header]


def test_a_question_above_its_answers_is_a_header(read):
    rows = [f"{text}\t{'yes' if at % 2 else 'no'}" for at, text in enumerate(SENTENCES)]
    header = "What did you think of it?\tWould you buy it again?"
    assert len(read("\n".join([header, *rows]), "t.tsv", label="last")) == len(SENTENCES)


def test_a_first_line_that_may_be_a_name_or_a_text_is_named(read):
    with pytest.warns(UserWarning, match="took row 1, 'Loved it', for a header"):
        read("\n".join(["Loved it", *SENTENCES]))


def test_a_header_may_start_like_a_zlib_stream(read):
    assert read("x^2,y\n1.5,2\n2.5,4\n").feature_names == ["x^2", "y"]


def long_table(tmp_path, last_row, separator=","):
    """More rows than the reader looks at before it parses numbers."""
    rows = [f"{at % 2:03}|{at % 3}|{at}.5|{at / 8}" for at in range(200)]
    text = "\n".join(["Title", "label|grade|a|b", *rows, last_row])
    if separator == ";":
        text = text.replace(".", ",")
    (path := tmp_path / "long.csv").write_text(text.replace("|", separator))
    return path


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(("cell", "value"), [("7", 7), ("", np.nan), ("NA", np.nan), ("7 ", 7)])
def test_late_cells_are_read_like_early_ones(tmp_path, separator, cell, value):
    dataset = read_dataset(long_table(tmp_path, f"007|1|{cell}|2", separator))
    assert_array_equal(dataset.X[-2:], [[1, 199.5, 199 / 8], [1, value, 2]])
    assert dataset.y[-2:].tolist() == ["001", "007"]
    assert dataset.has_decimal_commas == (separator == ";")


@pytest.mark.parametrize("cell", ["inf", "1e999", "12 kg"])
def test_a_late_bad_cell_is_quoted_as_typed(tmp_path, cell):
    with pytest.raises(InputError, match=f"row 203, column 'a' holds '{cell}'"):
        read_dataset(long_table(tmp_path, f"007|1|{cell}|2"))


def test_levels_that_look_like_numbers_stay_as_typed_without_a_header(tmp_path):
    (path := tmp_path / "t.csv").write_text("01,0.5\n02,1.5\n" * 100)
    like = Layout(2, ["grade", "a"], kinds={"grade": "category", "a": "number"})
    assert read_dataset(path, like=like).X["grade"].to_list() == ["01", "02"] * 100


def test_a_markdown_fence_is_no_row(tmp_path):
    (path := tmp_path / "t.csv").write_text("```csv\na,label\n1,x\n2,y\n```\n")
    with pytest.warns(UserWarning, match="left out row 5"):
        assert read_dataset(path).y.tolist() == ["x", "y"]


def test_a_csv_file_is_read_without_pyarrow(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    code = (
        "import sys; sys.modules['pyarrow'] = sys.modules['pandas'] = None\n"
        "from lrda.files import read_dataset; print(read_dataset('t.csv').X.tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert json.loads(printed) == X
