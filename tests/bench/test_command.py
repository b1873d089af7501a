import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from lrda.cli.app import app
from lrda.datasets import list_benchmarks


@pytest.fixture
def bench(surf_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda options: CliRunner().invoke(app, f"bench surf --data data {options}")


def test_prints_and_writes_the_tables(bench, tmp_path):
    run = bench("-m 1nn -m lrda-paper -o t.md -o t.CSV -o out/t.tex")
    assert run.exit_code == 0, run.output
    assert "| task | 1nn | lrda-paper |" in run.stdout
    assert "(54.1) |" in run.stdout
    assert "lacks caltech, dslr of surf" in run.stderr
    assert (tmp_path / "t.md").read_text("utf-8") in run.stdout
    assert len((tmp_path / "t.CSV").read_text().splitlines()) == 5
    assert (tmp_path / "out" / "t.tex").read_text().startswith(r"\begin{table}")


def test_resumes_from_the_cache_unless_fresh(bench):
    first, again, fresh = (
        json.loads(bench(f"-m 1nn --task Amazon:webcam --json {more}").stdout)["results"]
        for more in ("", "", "--fresh")
    )
    assert len(first) == 1
    assert first == again
    assert first[0]["seconds"] != fresh[0]["seconds"]


def test_defaults_settings_and_repeats(bench):
    run = bench("-m jda --defaults --set n_components=2 --seed 5 --repeats 2 --json")
    made = json.loads(run.stdout)["results"]
    assert [result["seed"] for result in made] == [5, 6, 5, 6]
    assert made[0]["parameters"].items() >= {"n_components": 2, "preprocessing": "auto"}.items()


def test_draws_the_curves(bench, tmp_path):
    run = bench("--convergence c.png --sensitivity s.svg --set max_iter=2 --quiet")
    assert (run.exit_code, run.stdout) == (0, "")
    with Image.open(tmp_path / "c.png") as image:
        assert len(image.getcolors(10**6)) > 10
    assert all(symbol in (tmp_path / "s.svg").read_text("utf-8") for symbol in "αβγ")


def test_a_figure_is_redrawn_but_never_over_an_image_of_the_data(bench, tmp_path):
    photo = tmp_path / "data" / "amazon" / "1.png"
    photo.parent.mkdir()
    for path in (photo, tmp_path / "c.png"):
        path.write_bytes(b"old")
    assert "would overwrite an input" in bench("--convergence data/amazon/1.png").stderr
    assert bench("--convergence c.png").exit_code == 0
    assert photo.read_bytes() == b"old" != (tmp_path / "c.png").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o t.docx", "use .md, .csv, .tex"),
        ("-o data", "is a folder"),
        ("--convergence c.gif", "use .png, .svg, .pdf"),
        ("--convergence c.png --sensitivity c.png", "its own name"),
        ("-m jda --sensitivity s.png", "add -m lrda-paper"),
        ("-m 1nn --task amazon", "SOURCE:TARGET"),
        ("pie", "holds no task of pie"),
        ("imagenet", "Unknown benchmark"),
    ],
)
def test_bad_input_is_named_before_any_work(bench, tmp_path, options, message):
    run = bench(options)
    assert run.exit_code == 2
    assert message in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_help_lists_every_benchmark(bench):
    shown = bench("--help").stdout
    assert all(name in shown for name in list_benchmarks())
