"""Writes `format-1/cases`: models of made-up data, and what the lrda that saved them gives.

Run it only with lrda 0.1.0 on the path: `PYTHONPATH=OLD/src:tests python make_format_1.py`.
Each case is one `.npz` file, since it compresses: "model" holds the bytes of the `.lrda` file,
and "facts" is JSON.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from scipy import sparse
from toy import misleading_blobs, shifted_blobs

from lrda import LRDA, load, make_method
from lrda.estimators.storage import FORMAT_VERSION
from lrda.numerics.lrda.views import VIEWS
from lrda.vision import export_backbone

CASES = Path(__file__).parent / "format-1" / "cases"
N_FITTED, N_NEW = 60, 24
NAMES = np.array(["ant", "bee", "cat"])
SMALL = {"n_landmarks": 16}


def task(n_features=8, n_classes=3, n_rows=N_FITTED, *, counts=False, **options):
    """Source and target to fit on, and further target rows with their true classes."""
    options = {"shift": 0.4, "spread": 0.8} | options
    X, y, T, truth = shifted_blobs(n_rows + N_NEW, n_features, n_classes, **options)
    X, T = (np.round(np.maximum(2 * rows + 4, 0) if counts else rows, 2) for rows in (X, T))
    return X[:n_rows], y[:n_rows], T[:n_rows], truth[:n_rows], T[n_rows:], truth[n_rows:]


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return np.asarray(value).tolist()


def write(name, model, arrays, facts):
    with tempfile.TemporaryDirectory() as folder:
        path = model if isinstance(model, Path) else Path(folder) / "m.lrda"
        if path is not model:
            model.save(path)
        arrays["model"] = np.frombuffer(path.read_bytes(), np.uint8)
    facts = np.frombuffer(json.dumps(facts).encode(), np.uint8)
    np.savez_compressed(CASES / name, facts=facts, **arrays)


def keep(name, model, X_source, X_new, truth, domains=(None, 0)):
    """Record a case of `LRDA`. `X_new` comes from the first target."""
    saved, model = model, load(model) if isinstance(model, Path) else model
    arrays, answers = {}, []
    for key, X in ("source", X_source[:N_NEW]), ("target", X_new):
        if sparse.issparse(X):
            arrays |= {f"{key} {part}": getattr(X, part) for part in ("data", "indices", "indptr")}
        else:
            arrays[key] = X
    for domain in domains:
        X = X_source[:N_NEW] if domain is not None and domain >= 0 else X_new
        arrays[f"proba {domain}"] = model.predict_proba(X, sample_domain=domain)
        arrays[f"embedded {domain}"] = model.transform(X, sample_domain=domain)
        answers.append([domain, model.predict(X, sample_domain=domain).tolist()])
    internal = {"adapters_", "anchor_rows_", "settings_", "source_ids_"}
    results = {
        key: value if key == "input_" else plain(value)
        for key, value in vars(model).items()
        if key.endswith("_") and key not in internal
    }
    facts = {"parameters": model.get_params(), "results": results, "labels": answers}
    write(f"lrda-{name}", saved, arrays, facts | {"truth": plain(truth)})


def views():
    for view in VIEWS:
        X, y, T, _, new, truth = task(counts=view != "table")
        if view.startswith("table"):
            T, new = 1.3 * T + 2, 1.3 * new + 2
        if view in ("root", "table-unit"):
            X, T, new = (rows.astype(np.float32) for rows in (X, T, new))
        keep(view, LRDA(view=view, **SMALL).fit(X, y, X_target=T), X, new, truth)


def domains():
    X, y, T, _, new, truth = task(12, n_rows=120)
    unrelated = shifted_blobs(90, 12, seed=5).X_source[:60]
    sources, labels = [unrelated, X[:70], X[70:] + 0.5], [np.arange(60) % 3, y[:70], y[70:]]
    for view in "table", "unit":
        model = LRDA(view=view, **SMALL).fit(sources, labels, X_target=[T[:60], T[60:] - 3])
        assert model.adapters_[-1].sources[0] is None
        keep(f"several-{view}", model, X, new, truth, domains=(None, -1, -2, 0, 1, 2))
    keep("no-target", LRDA(**SMALL).fit(X, NAMES[y]), X, new, NAMES[truth])
    keep("sampled", LRDA(max_rows=50, **SMALL).fit(X, y, X_target=T), X, new, truth)


def labels():
    X, y, T, _, new, truth = task(10, 4, 80, shift=0.1, spread=0.5)
    model = LRDA(detect_unknown=True, **SMALL).fit(X[y < 3], y[y < 3], X_target=T)
    assert "unknown" in model.predict(new).tolist()
    keep("unknown", model, X, new, np.array([0, 1, 2, "unknown"], dtype=object)[truth])
    X, y, T, known, new, truth = task()
    given = np.where(np.arange(len(T)) < 12, NAMES[known], None)
    model = LRDA(**SMALL).fit(X, NAMES[y], X_target=T, y_target=given)
    keep("given-labels", model, X, new, NAMES[truth])


def residual():
    X, y, T, truth = misleading_blobs(300 + N_NEW)
    model = LRDA(beta=0.5, **SMALL).fit(X, y, X_target=T[:300])
    assert model.adapters_[-1].residual is not None
    keep("residual", model, X, T[300:], truth[300:])


def wide():
    X, y, T, _, new, truth = task(16, counts=True)
    spread = sparse.csr_array((np.ones(16), (range(16), 4001 * np.arange(16))), (16, 70_000))
    X, T, new = (sparse.csr_array(rows.round()) @ spread for rows in (X, T, new))
    for view in "root", "table":
        model = LRDA(view=view, **SMALL).fit(X, y, X_target=T)
        assert model.adapters_[-1].embedding.columns is not None
        keep(f"wide-sparse-{view}", model, X, new, truth)


def updated():
    for view in "table", "unit":
        X, y, T, _, new, truth = task(n_rows=120)
        model = LRDA(view=view, **SMALL).fit(X, y, X_target=T[:60]).update(1.2 * T[60:] + 1)
        keep(f"updated-{view}", model, X, 1.2 * new + 1, truth)


def command(folder):
    X, y, T, _, new, truth = task(5)
    columns = ["height", "mass", "größe", "age", "span"]
    source, target = (pd.DataFrame(rows, columns=columns).assign(note=1) for rows in (X, T))
    source.assign(kind=NAMES[y], key=range(len(X))).to_csv(folder / "source.csv", index=False)
    target.assign(key=range(len(T))).to_csv(folder / "target.csv", index=False)
    adapt = [sys.executable, "-m", "lrda", "adapt", "source.csv", "target.csv", "-o", "p.csv"]
    adapt += ["--label", "kind", "--id", "key", "--ignore", "note"]
    unknown = ["--unknown", "--set", "n_landmarks=16"]
    for name, options in ("command", []), ("command-unknown", unknown):
        subprocess.run([*adapt, *options, "--model", f"{name}.lrda"], cwd=folder, check=True)
        keep(name, folder / f"{name}.lrda", X, new, NAMES[truth])


def other_methods(folder):
    """The two steps and the deep input that the files beside `cases` lack."""
    X, y, T, _, new, _ = task(counts=True)
    model = make_method("svm", preprocessing="sum+zscore+lift+l2").fit(X, y, X_target=T)
    write("svm-sum-lift", model, {"target": new, "proba": model.predict_proba(new)}, {})

    torch.manual_seed(0)
    arguments = {"img_size": 16, "patch_size": 8, "embed_dim": 8, "depth": 1, "num_heads": 1}
    backbone = timm.create_model("test_vit", num_classes=0, **arguments)
    backbone.pretrained_cfg |= {"input_size": (3, 16, 16)}
    backbone.lrda_model_args = arguments
    export_backbone(backbone, folder / "backbone")
    noise = np.random.default_rng(0).integers(0, 90, (6, 16, 16, 3))
    pixels = (noise + 160 * np.eye(3)[np.arange(6) % 3, None, None]).astype(np.uint8)
    paths = [folder / f"{number}.png" for number in range(6)]
    for image, path in zip(pixels, paths, strict=True):
        Image.fromarray(image).save(path)
    model = make_method("dann", backbone=folder / "backbone", n_steps=10, bottleneck=8)
    model.fit(paths, np.arange(6) % 3, X_target=paths)
    proba = model.predict_proba(paths)
    write("dann-images", model.set_params(backbone="gone"), {"pixels": pixels, "proba": proba}, {})


if __name__ == "__main__":
    assert FORMAT_VERSION == 1, "This needs lrda 0.1.0."
    CASES.mkdir(exist_ok=True)
    for make in views, domains, labels, residual, wide, updated:
        make()
    with tempfile.TemporaryDirectory() as scratch:
        command(Path(scratch))
        other_methods(Path(scratch))
