"""LRDA on the field's benchmarks of pixels, embeddings and counts: docs/method.md."""

import warnings
from functools import partial

import numpy as np
from fit_weights import in_parallel, leaving_out, require_left_out
from sklearn.linear_model import LogisticRegression
from tasks import (
    BENCHMARKS,
    OFFICE,
    SHIFTED,
    Task,
    benchmark,
    long_tail,
    origin_of,
    run_parts,
    tasks,
)
from tasks import partial as some_classes
from timing import best_time, print_table

from lrda import LRDA

ABLATIONS = {
    "no rotation": {"rotate": False},
    "no subspace": {"kernel_weight": 0},
    "no residual": {"residual": False},
}


def row(title, score, folder, seeds, each=in_parallel):
    """A benchmark's votes use weights that never saw it."""
    require_left_out("directions", folder)
    means = []
    for name in BENCHMARKS:
        runs = [(task, seed) for seed in seeds for task in tasks(name, folder, seed)]
        with leaving_out(origin_of(name)):
            means.append(np.mean(list(each(lambda run: score(*run), runs))))
    return [title, *(f"{mean:.1f}" for mean in means)]


def adapted(**parameters):
    return lambda task, seed: task.score(task.fit(random_state=seed, **parameters).transduction_)


def estimate_error(task, seed):
    model = task.fit(random_state=seed)
    return abs(100 * model.estimated_accuracy_ - task.score(model.transduction_))


def defaults(folder, seeds):
    rows = [
        ("source only", lambda task, seed: task.source_only(), [0]),
        ("`LRDA()`", adapted(), [0]),
    ]
    rows.append((f"mean over {len(seeds)} values of `random_state`", adapted(), seeds))
    rows.append(("its estimate is off by", estimate_error, [0]))
    print_table(["accuracy, %", *BENCHMARKS], (row(t, score, folder, s) for t, score, s in rows))


def ablation(folder, seeds):
    rows = (row(title, adapted(**change), folder, [0]) for title, change in ABLATIONS.items())
    print_table(["accuracy, %", *BENCHMARKS], rows)


def sampled(folder, seeds):
    """The path for large data, forced on by a sample of four fifths of the larger domain."""
    warnings.filterwarnings("ignore", "Sending large graph")
    import dask.array
    import torch
    from distributed import Client

    def placed_by(place):
        def score(task, seed):
            n_rows = int(0.8 * max(len(task.y_source), len(task.y_target)))
            task = task._replace(X_source=place(task.X_source), X_target=place(task.X_target))
            return task.score(task.fit(max_rows=n_rows, random_state=seed).transduction_)

        return score

    runs = [
        (f"mean over {len(seeds)} values of `random_state`", np.asarray, seeds),
        ("NumPy", np.asarray, [0]),
        ("torch, on the processor", torch.tensor, [0]),
        ("Dask, on two worker processes", partial(dask.array.from_array, chunks=(1000, -1)), [0]),
    ]
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        rows = (row(title, placed_by(place), folder, used, map) for title, place, used in runs)
        print_table(["accuracy, %", *BENCHMARKS], rows)


def means(scores):
    return [f"{mean:.1f}" for mean in np.mean(scores, axis=0)]


def beside_source_only(drawn, name):
    """Each task's two accuracies. LRDA's weights never saw the benchmark `name`."""
    drawn = list(drawn)
    with leaving_out(origin_of(name)):
        ours = in_parallel(lambda task: task.score(task.fit().transduction_), drawn)
    return [(task.source_only(), own) for task, own in zip(drawn, ours, strict=True)]


def shares(folder, seeds):
    require_left_out("directions", folder)
    rows, gains = [], []
    for name in SHIFTED:
        rows.append([name])
        for keep in (some_classes, long_tail):
            drawn = (task for seed in seeds for task in tasks(name, folder, seed, keep))
            scores = beside_source_only(drawn, name)
            own = [ours - baseline for baseline, ours in scores]
            rows[-1] += [*means(scores), f"{np.sum(np.array(own) < -3)} of {len(own)}"]
            gains += own
    columns = ["source only", "LRDA", "3 points below"]
    print_table(
        ["", f"partial: {columns[0]}", *columns[1:], f"long tail: {columns[0]}", *columns[1:]], rows
    )
    print(f"\nMore than 3 points below source only: {np.mean(np.array(gains) < -3):.1%} of tasks")


def labels(folder, seeds):
    """Accuracy on all target rows, given ones included, with so many suggested labels."""
    counts = 10, 25, 50, 100, 200

    def curve(task):
        model = task.fit()
        found, suggested = [task.score(model.transduction_)], model.suggest(max(counts))
        for n in counts:
            given = np.full(len(task.y_target), None)
            given[suggested[:n]] = task.y_target[suggested[:n]]
            model.fit(task.X_source, task.y_source, X_target=task.X_target, y_target=given)
            found.append(task.score(model.transduction_))
        return found

    require_left_out("directions", folder)
    rows = []
    for name in ["surf", *OFFICE]:
        large = [task for task in tasks(name, folder) if len(task.y_target) >= 400]
        with leaving_out(origin_of(name)):
            rows.append([name, *means(in_parallel(curve, large))])
    print_table(["labels", 0, *counts], rows)


def sources(folder, seeds):
    """Each domain as the target, with all the others as sources."""
    rows, rng = [], np.random.default_rng(0)
    for name in [*OFFICE, "pie"]:
        domains, scores = benchmark(name, folder).domains, []
        for target, (X_target, truth) in domains.items():
            X, y = map(
                list, zip(*(domains[other] for other in domains if other != target), strict=True)
            )
            unrelated = rng.permuted(X[0], axis=1), y[0]
            given = [
                (np.concatenate(X), np.concatenate(y)),
                (X, y),
                ([*X, unrelated[0]], [*y, unrelated[1]]),
                *zip(X, y, strict=True),
            ]
            found = [
                100 * np.mean(LRDA().fit(*pair, X_target=X_target).transduction_ == truth)
                for pair in given
            ]
            scores.append([max(found[3:]), *found[:3]])
        rows.append([name, *means(scores)])
    print_table(["", "best single", "pooled", "several", "and an unrelated one"], rows)


def unknown(folder, seeds):
    """In alphabetical order, the first 10 classes are known and the last 11 are unknown."""
    rows = []
    for name in OFFICE:
        scores = []
        for task in tasks(name, folder):
            classes = np.unique(task.y_source)
            kept = np.isin(task.y_source, classes[:10])
            seen = ~np.isin(task.y_target, classes[10:20])
            model = LRDA(detect_unknown=True).fit(
                task.X_source[kept], task.y_source[kept], X_target=task.X_target[seen]
            )
            found, truth = model.transduction_, task.y_target[seen]
            known = np.mean([np.mean(found[truth == c] == c) for c in classes[:10]])
            rejected = np.mean(found[np.isin(truth, classes[20:])] == "unknown")
            scores.append(
                100 * np.array([known, rejected, 2 * known * rejected / (known + rejected)])
            )
        rows.append([name, *means(scores)])
    print_table(["", "known", "unknown", "harmonic mean"], rows)


def speed(folder, seeds):
    """Office-31 amazon→webcam, beside one X'X and skada's methods."""
    import skada

    domains = benchmark("office31-resnet50", folder).domains
    task = Task(*domains["amazon"], *domains["webcam"])
    codes = np.unique(task.y_source, return_inverse=True)[1]
    X = np.concatenate([task.X_source, task.X_target], dtype=np.float32)
    domain = np.repeat([1, -1], [len(codes), len(task.y_target)])
    ours = best_time(task.fit, 7)
    print(f"The fit takes {ours / best_time(lambda: X.T @ X, 7):.1f} times one float32 X'X.")
    rows, ratios = [["LRDA", f"{ours:.2f}", "", f"{task.score(task.fit().transduction_):.1f}"]], []
    for name, adapter in (
        ("subspace alignment", skada.SubspaceAlignmentAdapter(n_components=100)),
        ("CORAL", skada.CORALAdapter()),
        ("TCA", skada.TransferComponentAnalysisAdapter(n_components=100, kernel="linear")),
    ):
        found = []

        def run(adapter=adapter, found=found):
            model = skada.make_da_pipeline(adapter, LogisticRegression(max_iter=300))
            model.fit(X, np.r_[codes, np.full(len(task.y_target), -1)], sample_domain=domain)
            found.append(model.predict(task.X_target))

        seconds = best_time(run, 1)
        ratios.append(seconds / ours)
        accuracy = task.score(np.unique(task.y_source)[found[0]])
        rows.append([f"skada: {name}", f"{seconds:.2f}", f"{ratios[-1]:.0f}", f"{accuracy:.1f}"])
    print_table(["", "seconds", "times LRDA's", "accuracy, %"], rows)
    print(f"\nGeometric mean: {np.exp(np.mean(np.log(ratios))):.0f} times")


if __name__ == "__main__":
    run_parts(
        __doc__, defaults, ablation, sampled, optional=[shares, labels, sources, unknown, speed]
    )
