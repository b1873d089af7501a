"""The commands and snippets of the manual run, page by page, and its links lead somewhere."""

import ast
import re
import runpy
import shlex
import shutil
import textwrap
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from toy import patients, shifted_blobs
from typer.testing import CliRunner

import lrda
from lrda.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)

# Of a command that matches, only the options are checked; of a snippet, only the imports.
# Shell lines that start another program, such as pip or dask, are passed over.
NOT_RUN = {
    "downloads a backbone": r"catalogue|photos|backbone|\.files\b",
    "downloads a sentence encoder": r"reviews|encoder",
    "downloads a benchmark": r"lrda bench",
    "needs a cluster": r"scheduler",
}

TASK = shifted_blobs(n_rows=60, n_features=6, n_classes=2)
CLASSES = np.array(["ill", "well"])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with the files that the manual speaks of."""
    folder = tmp_path_factory.mktemp("manual")
    source, target = (pd.DataFrame(X).add_prefix("f") for X in (TASK.X_source, TASK.X_target))
    labels = CLASSES[TASK.y_source]
    for name in ("lab", "source", "calibration"):
        source.assign(label=labels).to_csv(folder / f"{name}.csv", index=False)
    for name in ("field", "target", "january", "february"):
        target.to_csv(folder / f"{name}.csv", index=False)
    for name in ("field", "hungary"):
        target.to_excel(folder / f"{name}.xlsx", index=False, engine="xlsxwriter")
    source.assign(diagnosis=labels).to_csv(folder / "cleveland.csv", index=False)
    both = [source.assign(label=labels, hospital="cleveland"), target.assign(hospital="hungary")]
    pd.concat(both).to_csv(folder / "all.csv", index=False)
    scores = LogisticRegression().fit(source, labels).predict_proba(target)
    pd.DataFrame(scores, columns=CLASSES).to_csv(folder / "scores.csv", index=False)
    np.save(folder / "source.npy", TASK.X_source)
    if find_spec("zarr"):
        import zarr

        zarr.save(folder / "target.zarr", TASK.X_target)
    return folder


@pytest.fixture(scope="module")
def model():
    return lrda.LRDA().fit(TASK.X_source, TASK.y_source, X_target=TASK.X_target)


@pytest.fixture
def names(model):
    """What the snippets use without defining it."""
    sample_domain = np.repeat([1, -1], 30)
    frame, other_frame = (pd.DataFrame(patients(60, seed)[0]) for seed in (0, 1))
    known = (lrda.LRDA, lrda.LRDARegressor, LogisticRegression, Ridge, StandardScaler)
    return {
        **{each.__name__: each for each in (*known, make_pipeline, lrda, sklearn)},
        **TASK._asdict(),
        **dict.fromkeys(["X_new", "X_january", "X_february", "target"], TASK.X_target),
        "source": TASK.X_source,
        "X": TASK.X_source + (sample_domain < 0)[:, None],
        "y": TASK.y_source,
        "sample_domain": sample_domain,
        "frame": frame,
        "other_frame": other_frame,
        "model": model,
        "deployed": LogisticRegression().fit(TASK.X_source, TASK.y_source),
        "ask_someone": lambda row: TASK.y_target[int(row)],
    }


def blocks_of(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(kind, textwrap.dedent(code)) for kind, code in found if kind in ("sh", "python")]


def can_run(code):
    return not any(re.search(pattern, code) for pattern in NOT_RUN.values())


def run_shell(code):
    arguments = []
    for line in re.split(r"\n|&&", code.replace("\\\n", " ")):
        if line.startswith("# Fill in"):
            fill_in(arguments[arguments.index("-o") + 1])
        words = shlex.split(line, comments=True)
        if words and Path(words[0]).name == "lrda":
            arguments = words[1:] if can_run(shlex.join(words)) else [*words[1:], "--help"]
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"


def fill_in(path):
    rows = pd.read_csv(path)
    rows.assign(label=CLASSES[TASK.y_target[rows["id"]]]).to_csv(path, index=False)


def run_python(code, names):
    tree = ast.parse(code)
    if "zarr" in code and not find_spec("zarr"):
        return
    if not can_run(code):
        tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    try:
        exec(compile(tree, "<snippet>", "exec"), names)
    except Exception as error:
        error.add_note(code)
        raise


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
def test_commands_and_snippets_run(page, files, names, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    with sklearn.config_context():
        for kind, code in blocks_of(page):
            if kind == "sh":
                run_shell(code)
            else:
                run_python(code, names)


@pytest.mark.parametrize("name", ["drifting_table", "no_source", "own_model", "second_instrument"])
def test_an_example_shows_a_gain(name, capsys):
    """Each prints a figure without lrda, and then one with it. The other examples download."""
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    printed = capsys.readouterr().out.rpartition("batch")[2]  # Of several, the last.
    before, after = map(float, re.findall(r"\d+(?=%)|(?<=RMSE )\d+\.\d", printed)[:2])
    assert after < before if "RMSE" in printed else after > before


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ +(.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted({*PAGES, *ROOT.glob("*.md")}), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        path = page.parent / name if name else page
        return not path.exists() or (anchor and anchor not in anchors_of(path))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page))
    assert not [*filter(is_broken, links)]
