"""`PaperLRDA` and the shallow methods, beside their literal forms and skada."""

import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from tasks import benchmark, run_parts
from timing import best_time, print_table

from lrda import PaperLRDA, make_method
from lrda.bench import run_bench
from lrda.bench.trials import plan_trials
from lrda.numerics.shallow.preprocessing import preprocess

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import literal_shallow
from literal_paper import LiteralPaper

BENCHMARKS = ["surf", "mnist-usps", "coil20"]
READINGS = {
    "as printed": {"update": "printed", "init": "random"},
    "printed update, source start": {"update": "printed"},
    "descent, random start": {"init": "random"},
    "the default": {},
    'the default with `preprocessing="l2", gamma=0`': {"preprocessing": "l2", "gamma": 0},
    'the default with `preprocessing="l2", gamma=1e4`': {"preprocessing": "l2", "gamma": 1e4},
}
GRID = {"beta": [0.1, 1, 10, 100], "gamma": [1, 1e4]}
WEIGHTS = {"alpha": 1.0, "beta": 10.0, "gamma": 1.0}
ROUNDS = 2
N_PASSES = 10


def measure(trial):
    """The fused, target and ridge accuracies, and three signs of the fit's health."""
    X_source, y_source, X_target, y_target = trial.rows()
    model = trial.model().fit(X_source, y_source, X_target=X_target)
    source, target, _ = preprocess(model.preprocessing_, X_source, X_target)
    ridge = Ridge(model.beta_, fit_intercept=False).fit(source, y_source[:, None] == model.classes_)
    accuracies = [
        100 * np.mean(model.classes_[(target @ coef.T).argmax(axis=1)] == y_target)
        for coef in (model.coef_, model.target_coef_, ridge.coef_)
    ]
    F, objective = model.target_scores_, model.history_["objective"]
    violation = np.linalg.norm(F.T @ F - np.eye(F.shape[1]), ord=2)
    return [*accuracies, model.n_iter_, np.sum(np.diff(objective) > 0), violation]


def reading_rows(benchmarks):
    for reading, parameters in READINGS.items():
        by_task = [
            np.array([measure(t) for t in plan_trials(b, "lrda-paper", parameters=parameters)])
            for b in benchmarks
        ]
        means, every = [tasks.mean(axis=0) for tasks in by_task], np.vstack(by_task)
        yield [
            reading,
            *(f"{mean[0]:.1f} / {mean[1]:.1f}" for mean in means),
            f"{every[:, 4].sum():.0f} of {every[:, 3].sum():.0f}",
            f"{every[:, 5].max():.0e}",
        ]
        if not parameters:
            yield ["ridge regression on the source", *(f"{m[2]:.1f}" for m in means), "", ""]


def paper_readings(folder, seeds):
    header = ["fused / target classifier", *BENCHMARKS, "rounds that rise", "‖F'F − I‖"]
    print_table(header, reading_rows([benchmark(name, folder) for name in BENCHMARKS]))


def search_row(data):
    made = run_bench(data, "lrda-paper", parameters=GRID)
    fixed = [
        run_bench(data, "lrda-paper", parameters={"beta": beta, "gamma": gamma})
        for beta in GRID["beta"]
        for gamma in GRID["gamma"]
    ]
    best = np.max([[result.accuracy for result in run] for run in fixed], axis=0)
    searched = np.mean([result.accuracy for result in made])
    return data.name, f"{searched:.1f}", f"{best.mean():.1f}", made[0].published_mean


def paper_search(folder, seeds):
    print_table(
        ["", "chosen on the source", "best by target labels", "published"],
        (search_row(benchmark(name, folder)) for name in BENCHMARKS),
    )


def wide_task(size, folder):
    if size == "decaf6":
        domains = benchmark("decaf6", folder).domains
        (X_source, y), (X_target, _) = domains["webcam"], domains["dslr"]
    else:
        # A random layer widens Office-31 amazon→webcam to the paper's 4096 columns.
        domains = benchmark("office31-resnet50", folder).domains
        layer = np.random.default_rng(0).standard_normal((2048, 4096), dtype=np.float32)
        X_source, X_target = (np.maximum(domains[d][0] @ layer, 0) for d in ("amazon", "webcam"))
        y = np.unique(domains["amazon"][1], return_inverse=True)[1]
    return normalize(X_source.astype(float)), y, normalize(X_target.astype(float))


def beside_literal(size, update, X_source, y, X_target):
    """Both forms run the same rounds from the same start, their set-up included."""
    reached = []

    def run_literal():
        literal = LiteralPaper(X_source, y, X_target, **WEIGHTS)
        literal.random_start(len(set(y)), seed=0)
        for _ in range(ROUNDS):
            getattr(literal, f"{update}_round")()
        reached.append(literal.objective())

    model = PaperLRDA(
        **WEIGHTS, preprocessing="none", update=update, init="random", max_iter=ROUNDS, tol=0
    )
    fast = best_time(partial(model.fit, X_source, y, X_target=X_target), repeats=2)
    slow = best_time(run_literal, repeats=1)
    gap = abs(model.history_["objective"][-1] / reached[0] - 1)
    return size, update, f"{slow:.1f}", f"{fast:.3f}", f"{slow / fast:.0f}", f"{gap:.0e}"


def paper_speed(folder, seeds):
    """Beside the literal form, at 4096 columns."""
    print_table(
        ["data", "update", "literal, s", "PaperLRDA, s", "times faster", "objectives differ by"],
        (
            beside_literal(size, update, *wide_task(size, folder))
            for size in ("decaf6", "office")
            for update in ("printed", "descent")
        ),
    )


def timed(predict, truth):
    """The best seconds and the accuracy. Only quick fits are repeated."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        labels = predict()
        times.append(time.perf_counter() - start)
    return min(times), 100 * np.mean(labels == truth)


def speed_row(name, task, parameters, other):
    X, y, X_target, truth = task
    model = make_method(name, preprocessing="none", **parameters)
    ours = timed(lambda: model.fit(X, y, X_target=X_target).transduction_, truth)
    theirs = timed(other, truth)
    seconds = f"{ours[0]:.2f}", f"{theirs[0]:.2f}", f"{theirs[0] / ours[0]:.1f}"
    return name, *seconds, f"{ours[1]:.1f}", f"{theirs[1]:.1f}"


def skada_rows(task):
    import skada

    X, y, X_target, _ = task
    domains = np.repeat([1, -1], [len(X), len(X_target)])
    stacked, masked = np.vstack([X, X_target]), np.append(y, np.full(len(X_target), -1))

    def predict(model):
        model.fit(stacked, masked.copy(), sample_domain=domains)
        return model.predict(X_target)

    nn, one_nn = KNeighborsClassifier(1), {"classifier": "1nn"}
    largest = float(2 - 2 * (X @ X_target.T).min())
    pairs = {
        "coral": (one_nn, skada.CORAL(nn)),
        "sa": (one_nn, skada.SubspaceAlignment(nn, n_components=80, random_state=0)),
        "tca": ({}, skada.TransferComponentAnalysis(nn, n_components=62)),
        # skada leaves the cost unscaled, so its weights are ours times the largest distance.
        "otgl": (
            {},
            skada.ClassRegularizerOTMapping(nn, norm="l1l2", reg_e=0.03 * largest, reg_cl=largest),
        ),
        "jdot": ({}, skada.JDOTClassifier(LinearSVC(C=0.1), metric="hinge", n_iter_max=10)),
    }
    for name, (parameters, theirs) in pairs.items():
        yield speed_row(name, task, parameters, partial(predict, theirs))


def literal_rows(task):
    X, y, X_target, _ = task
    shared = {"n_components": 30, "max_iter": N_PASSES}
    for name in ("jda", "cdda", "dice", "jgsa"):
        if name == "jgsa":
            parameters, fit = {"scaling": "unit"}, partial(literal_shallow.jgsa, X, y, X_target, 30)
        else:
            parameters = {"regularization": 0.1}
            fit = partial(literal_shallow.joint, name, X, y, X_target, 30, 0.1)
        yield speed_row(name, task, shared | parameters, lambda fit=fit: fit(n_passes=N_PASSES)[1])


def shallow_speed(folder, seeds):
    """Office-31 amazon→webcam, on ResNet-50 features of unit length in float32.

    Both sides of a row get the same rows, the same settings and the same kind of final classifier.
    """
    domains = benchmark("office31-resnet50", folder).domains
    task = []
    for X, labels in domains["amazon"], domains["webcam"]:
        task += [normalize(X), np.unique(labels, return_inverse=True)[1]]
    with warnings.catch_warnings(action="ignore"):
        for peer, rows in ("skada", skada_rows(task)), ("literal", literal_rows(task)):
            print_table(["method", "lrda, s", f"{peer}, s", "ratio", "lrda, %", f"{peer}, %"], rows)


if __name__ == "__main__":
    run_parts(__doc__, paper_readings, paper_search, paper_speed, shallow_speed)
