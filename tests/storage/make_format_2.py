"""Writes `format-2`: models of made-up data, and what the lrda that saved them gives.

Run it only with the release that introduced format 2: `PYTHONPATH=tests python make_format_2.py`.
Each case is a zip file of `model.lrda`, its inputs and `facts.json`.
"""

import contextlib
import json
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import timm
import torch
from PIL import Image
from scipy import sparse
from scipy.special import softmax
from tiny_text import make_encoder, make_reviews
from toy import misleading_blobs, patients, shifted_blobs

from lrda import LRDA, LRDARegressor, list_methods, load, make_method, refine
from lrda.estimators.storage import FORMAT_VERSION
from lrda.vision import export_backbone
from lrda.workflow import Reading, adapt

CASES = Path(__file__).resolve().parent / "format-2"
N_FITTED, N_NEW = 60, 12
NAMES = np.array(["ant", "bee", "cat"])
SMALL = {"n_landmarks": 16}
# Each call is a method and its keywords.
LABELS = [("predict", {}), ("predict_proba", {})]
EMBEDS = [*LABELS, ("transform", {}), ("transform", {"sample_domain": 0})]
CORRECTS = [*EMBEDS, ("correct", {})]
MEASURES = [("predict", {}), ("predict_interval", {"coverage": 0.8}), ("correct", {})]


def task(n_features=8, n_classes=3, n_rows=N_FITTED, **options):
    """Source and target to fit on, the target's classes, and further target rows."""
    options = {"shift": 0.4, "spread": 0.8} | options
    X, y, T, truth = shifted_blobs(n_rows + N_NEW, n_features, n_classes, **options)
    X, T = X.round(2), T.round(2)
    return X[:n_rows], y[:n_rows], T[:n_rows], truth[:n_rows], T[n_rows:]


def counts(rows):
    return np.maximum(2 * rows + 4, 0).round()


def plain_results(model):
    """The fitted attributes and properties that are numbers, text or arrays."""
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_"):
            value = getattr(model, name, None)
            if isinstance(value, np.ndarray | np.generic | int | float | str):
                yield name, np.asarray(value).tolist()


def stored(rows, name):
    """Writes one argument, and gives its entry in the facts."""
    if isinstance(rows, list):
        return rows
    if isinstance(rows, pl.DataFrame):
        rows.write_parquet(file := f"{name}.parquet")
    elif sparse.issparse(rows):
        sparse.save_npz(file := f"{name}.npz", rows)
    else:
        np.save(file := f"{name}.npy", rows)
    return file


def keep(name, model, calls, *arguments, needs=None):
    """Record a case, with all the files that lie in the current folder."""
    model.save("model.lrda")
    model = load("model.lrda")
    facts = {
        "needs": needs,
        "parameters": json.loads(json.dumps(model.get_params())),
        "results": dict(plain_results(model)),
        "arguments": [stored(rows, f"argument-{at}") for at, rows in enumerate(arguments)],
        "calls": [
            [method, keywords, np.asarray(getattr(model, method)(*arguments, **keywords)).tolist()]
            for method, keywords in calls
        ],
    }
    Path("facts.json").write_text(json.dumps(facts))
    shutil.make_archive(str(CASES / name), "zip")
    for file in Path().iterdir():
        shutil.rmtree(file) if file.is_dir() else file.unlink()


def tables():
    X, y, T, truth, new = task()
    T, new = 1.3 * T + 2, 1.3 * new + 2
    T[::9, 0] = new[::5, 0] = -999
    given = np.where(np.arange(len(T)) < 12, NAMES[truth], None)
    model = LRDA(**SMALL).fit(X, NAMES[y], X_target=T, y_target=given)
    keep("table-given-labels", model, CORRECTS, new)
    X, y, T, _, new = task(n_rows=120)
    model = LRDA(view="table-log", **SMALL).fit(counts(X[:60]), y[:60], X_target=counts(T[:60]))
    keep("table-updated", model.update(2 * counts(T[60:])), CORRECTS, 2 * counts(new))
    model = LRDA(**SMALL).fit(
        [X[:60], X[60:] + 0.5], [y[:60], y[60:]], X_target=[T[:60], T[60:] - 3]
    )
    keep("table-several", model, [*EMBEDS, ("predict_proba", {"sample_domain": -2})], new)
    keep("table-no-target", LRDA(**SMALL).fit(X[:60], y[:60]), LABELS, new)


def frames():
    def frame(seed):
        columns, y = patients(N_FITTED, seed)
        vectors = np.random.default_rng(seed).normal(size=(N_FITTED, 3)).round(2)
        return pl.DataFrame(columns).drop("note").with_columns(scan=vectors), y

    (X, y), (T, _), (new, _) = map(frame, range(3))
    with warnings.catch_warnings(action="ignore"):  # that the ids are left out
        keep("frame", LRDA(**SMALL).fit(X, y, X_target=T), EMBEDS, new.head(N_NEW))

    X, y, T, _, new = task(5)
    source, target, new = (pd.DataFrame(rows).add_prefix("größe") for rows in (X, T, new))
    source.assign(kind=NAMES[y], key=range(len(X)), note=1).to_csv("source.csv", index=False)
    target.assign(key=range(len(T)), note=1).to_csv("target.csv", index=False)
    settings = {"label": "kind", "id": "key", "ignore": ["note"]}
    adapt(
        "source.csv",
        "target.csv",
        "p.csv",
        parameters=SMALL,
        model="model.lrda",
        reading=Reading(**settings),
    )
    keep("command", load("model.lrda"), LABELS, pl.from_pandas(new))


def text():
    make_encoder(Path("encoder"))
    shutil.rmtree("encoder-plain")
    (texts, y), (others, _), (new, _) = (make_reviews(N_FITTED, seed) for seed in range(3))
    X, T, new = (
        pl.DataFrame({"review": rows, "stars": np.arange(N_FITTED) % 5})
        for rows in (texts, others, new)
    )
    model = LRDA(encoder="encoder", **SMALL).fit(X, y, X_target=T)
    model.encoding_.text_encoder["name"] = "encoder"  # It holds the absolute path.
    keep("text", model, LABELS, new.head(N_NEW), needs="sentence_transformers")


def directions():
    X, y, T, truth, new = task(n_rows=120)
    model = LRDA(view="unit", **SMALL).fit(X, y, X_target=T[:60]).update(1.2 * T[60:] + 1)
    keep("unit-updated", model, EMBEDS, 1.2 * new + 1)
    model = LRDA(view="unit-zscore", max_rows=50, **SMALL).fit(X, y, X_target=T)
    keep("zscore-sampled", model, EMBEDS, new)

    spread = sparse.csr_array((np.ones(8), (range(8), 8001 * np.arange(8))), (8, 70_000))
    X, T, new = (sparse.csr_array(counts(rows)) @ spread for rows in (X, T, new))
    given = np.where(np.arange(len(truth)) < 12, truth, None)
    model = LRDA(view="root", **SMALL).fit(X, y, X_target=T, y_target=given)
    keep("root-sparse-given-labels", model, EMBEDS, new)

    X, y, T, _, new = task(10, 4, 80, shift=0.1, spread=0.5)
    model = LRDA(view="unit", detect_unknown=True, **SMALL).fit(X[y < 3], y[y < 3], X_target=T)
    assert "unknown" in model.predict(new).tolist()
    keep("unit-unknown", model, LABELS, new)


def residual():
    X, y, T, _ = misleading_blobs(300 + N_NEW)
    model = LRDA(view="unit-zscore", beta=0.5, **SMALL).fit(X, y, X_target=T[:300])
    assert len(model.changed_features_)
    keep("residual", model, LABELS, T[300:])


def numbers():
    X, _, T, _, new = task(4, n_rows=80)
    y, truth = (np.exp(rows[:, 0] / 2) + rows[:, 1] ** 2 for rows in (X, T))
    T, new = 1.3 * T + 2, 1.3 * new + 2
    given = np.where(np.arange(len(T)) < 12, truth, np.nan)
    keep("numbers", LRDARegressor().fit(X, y, X_target=T, y_target=given), MEASURES, new)
    model = LRDARegressor().fit(X, X @ np.arange(4), X_target=T[:40]).update(T[40:] + 1)
    keep("numbers-updated", model, MEASURES, new + 1)


def refined():
    X, y, T, _, new = task(n_rows=30)
    means = np.array([X[y == label].mean(axis=0) for label in range(3)])
    scores, new_scores = (softmax(rows @ means.T / 4, axis=1) for rows in (T, new))
    for view in "table", "unit":
        keep(f"refined-{view}", refine(T, scores, view=view), LABELS, new, new_scores)


def other_methods():
    X, y, T, _, new = task(n_rows=30)
    X, T, new = map(counts, (X, T, new))
    deep = {"n_steps": 10, "bottleneck": 8}
    settings = {name: {} for name in ["lrda-paper", *list_methods("shallow")]}
    settings |= {"svm": {"preprocessing": "sum+zscore+lift+l2"}, "dann": deep, "autodial": deep}
    for name, parameters in settings.items():
        model = make_method(name, **parameters).fit(X, y, X_target=T)
        keep(name, model, LABELS, new, needs="torch" if parameters is deep else None)

    torch.manual_seed(0)
    sizes = {"img_size": 16, "patch_size": 8, "embed_dim": 8, "depth": 1, "num_heads": 1}
    backbone = timm.create_model("test_vit", num_classes=0, **sizes)
    backbone.pretrained_cfg |= {"input_size": (3, 16, 16)}
    backbone.lrda_model_args = sizes
    export_backbone(backbone, "backbone")
    noise = np.random.default_rng(0).integers(0, 90, (6, 16, 16, 3))
    pixels = (noise + 160 * np.eye(3)[np.arange(6) % 3, None, None]).astype(np.uint8)
    paths = [f"{number}.png" for number in range(6)]
    for image, path in zip(pixels, paths, strict=True):
        Image.fromarray(image).save(path)
    model = make_method("dann", backbone="backbone", **deep)
    model.fit(paths, np.arange(6) % 3, X_target=paths)
    shutil.rmtree("backbone")
    keep("dann-images", model, LABELS, paths, needs="timm")


if __name__ == "__main__":
    assert FORMAT_VERSION == 2
    shutil.rmtree(CASES, ignore_errors=True)
    CASES.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for make in tables, frames, text, directions, residual, numbers, refined, other_methods:
            make()
