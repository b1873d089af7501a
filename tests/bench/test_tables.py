import csv
import io
import json

from lrda.bench import Result, as_csv, as_latex, as_markdown

RESULTS = [
    Result("my_data", "a&b", "c|d", "jda", 0, 50.0, 1.0, {"k": [1, 2]}, 48.0, 60.0),
    Result("my_data", "a&b", "c|d", "jda", 1, 54.0, 2.0, {"k": [1, 2]}, 48.0, 60.0),
    Result("my_data", "c|d", "a&b", "jda", 0, 70.0, 3.0, {"k": [1, 2]}, None, 60.0),
    Result("my_data", "c|d", "a&b", "jda", 1, 70.0, 4.0, {"k": [1, 2]}, None, 60.0),
    Result("my_data", "c|d", "a&b", "svm", 0, 100 / 3, 0.5, {}),
]


def test_markdown():
    assert as_markdown(RESULTS).splitlines()[2:] == [
        "## my_data",
        "",
        "| task | jda | svm |",
        "|---|--:|--:|",
        r"| a&b→c\|d | 52.0 ± 2.8 (48.0) |  |",
        r"| c\|d→a&b | 70.0 ± 0.0 | 33.3 |",
        "| mean | 61.0 ± 1.4 (60.0) | 33.3 |",
        "| seconds a task | 2.50 | 0.50 |",
    ]


def test_latex_keeps_names_as_text():
    text = as_latex(RESULTS)
    assert text.isascii()
    assert r"\caption{my\_data." in text
    assert r"\begin{tabular}{lrr}" in text
    assert r"a\&b$\to$c\textbar{}d & 52.0 $\pm$ 2.8 (48.0) &  \\" in text


def test_csv_has_every_fit_unrounded_and_no_formula():
    formula = Result("=1+1", "a", "b", "svm", 0, 1.0, 1.0, {})
    rows = list(csv.DictReader(io.StringIO(as_csv([*RESULTS, formula]))))
    assert [float(row["accuracy"]) for row in rows] == [50, 54, 70, 70, 100 / 3, 1]
    assert json.loads(rows[0]["parameters"]) == {"k": [1, 2]}
    assert [row["published"] for row in rows[1:3]] == ["48.0", ""]
    assert rows[-1]["benchmark"] == "'=1+1"
