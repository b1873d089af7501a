"""What each reading of the paper's algorithm scores.

python benchmarks/paper_readings.py --data FOLDER [--search]
"""

import argparse

import numpy as np
from sklearn.linear_model import Ridge
from timing import print_table

from lrda.bench import run_bench
from lrda.bench.trials import plan_trials
from lrda.datasets import load_benchmark
from lrda.numerics.shallow.preprocessing import preprocess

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


def search_rows(benchmarks):
    for benchmark in benchmarks:
        made = run_bench(benchmark, "lrda-paper", parameters=GRID)
        fixed = [
            run_bench(benchmark, "lrda-paper", parameters={"beta": beta, "gamma": gamma})
            for beta in GRID["beta"]
            for gamma in GRID["gamma"]
        ]
        best = np.max([[result.accuracy for result in run] for run in fixed], axis=0)
        searched = np.mean([result.accuracy for result in made])
        yield benchmark.name, f"{searched:.1f}", f"{best.mean():.1f}", made[0].published_mean


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data")
    parser.add_argument("--search", action="store_true", help="run the selection protocol instead")
    options = parser.parse_args()
    benchmarks = [load_benchmark(name, options.data) for name in BENCHMARKS]
    if options.search:
        header = ["", "chosen on the source", "best by target labels", "published"]
        print_table(header, search_rows(benchmarks))
    else:
        header = ["fused / target classifier", *BENCHMARKS, "rounds that rise", "‖F'F − I‖"]
        print_table(header, reading_rows(benchmarks))


if __name__ == "__main__":
    main()
