"""LRDA at its defaults on real shifts, beside a random forest that does not adapt.

Each family is scored with weights that never saw it. If `fit_weights.py` has not left them in
`build/`, they are fitted first, which takes a few minutes.
"""

import warnings
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
from fit_weights import in_parallel, leaving_out, observe, require_left_out
from suites.families import CORE, FURTHER, HELD_BACK, forest, origin, shifts
from suites.lessons import as_lesson
from suites.made_up import skada_tasks, table_tasks
from tasks import Task, run_parts
from timing import best_time, print_table

from lrda import LRDA

HARM = 3
LEAST_PROBA = 1e-3
"""The forest gives some true classes a probability of 0, which would decide the log loss."""


def fitted(shift, y_target=None, **parameters):
    with leaving_out(origin(shift.family)), warnings.catch_warnings(action="ignore"):
        model = LRDA(**parameters)
        return model.fit(shift.source, shift.y_source, X_target=shift.target, y_target=y_target)


def scores(proba, classes, truth):
    right = classes[proba.argmax(axis=1)] == truth
    of_truth = np.sum(proba * (classes == truth[:, None]), axis=1)
    return {
        "accuracy": 100 * right.mean(),
        "balanced": 100 * np.mean([right[truth == label].mean() for label in np.unique(truth)]),
        "log loss": -np.log(np.maximum(of_truth, LEAST_PROBA)).mean(),
    }


def measured(shift, seeds):
    source, target = shift.filled()
    plain = forest().fit(source, shift.y_source)
    theirs = scores(plain.predict_proba(target), plain.classes_, shift.y_target)
    models = [fitted(shift, random_state=seed) for seed in seeds]
    ours = [scores(each.transduction_proba_, each.classes_, shift.y_target) for each in models]
    accuracy, (low, high) = ours[0]["accuracy"], models[0].estimated_accuracy_range_
    return {
        "family": shift.family,
        **{f"forest {name}": value for name, value in theirs.items()},
        **ours[0],
        "harmed": accuracy < theirs["accuracy"] - HARM,
        "moved": np.mean([abs(each["accuracy"] - accuracy) for each in ours[1:]] or [0]),
        "off": abs(100 * models[0].estimated_accuracy_ - accuracy),
        "held": 100 * low <= accuracy <= 100 * high,
        "width": 100 * (high - low),
        "alarm": models[0].looks_unknown_.mean() >= 0.1,
        "verdict": models[0].verdict_,
    }


def every_shift(families, folder, **options):
    for kind in "table", "directions":
        require_left_out(kind, folder)
    return [shift for family in families for shift in shifts(family, folder, **options)]


def accuracy(folder, seeds):
    """Accuracy, log loss and the estimate's error are means over families; the rest over tasks."""
    groups = {
        "the 15 families": every_shift(CORE, folder),
        "their other pairs": every_shift(CORE, folder, off_ring=True),
        f"{len(FURTHER)} further families": every_shift(FURTHER, folder),
        f"{len(HELD_BACK)} held-back families": every_shift(HELD_BACK, folder),
    }
    results = {
        name: pd.DataFrame(in_parallel(partial(measured, seeds=seeds if i == 0 else [0]), group))
        for i, (name, group) in enumerate(groups.items())
    }
    by_family = results["the 15 families"].groupby("family")
    print_table(
        ["accuracy, %", "forest", "LRDA", "tasks harmed", "estimate off by", "seed moves"],
        [
            [
                f"`{name}`",
                f"{own['forest accuracy'].mean():.1f}",
                f"{own['accuracy'].mean():.1f}",
                f"{own['harmed'].sum()} of {len(own)}",
                f"{own['off'].mean():.1f}",
                f"{own['moved'].mean():.1f}",
            ]
            for name, own in by_family
        ],
    )

    def column(tasks):
        families = tasks.groupby("family").mean(numeric_only=True)
        gains = families["accuracy"] - families["forest accuracy"]
        mean, percent = families.mean(), 100 * tasks[["harmed", "held", "alarm"]].mean()
        return {
            "tasks": len(tasks),
            "accuracy, %: forest, LRDA": f"{mean['forest accuracy']:.1f}, {mean['accuracy']:.1f}",
            "balanced accuracy, %": f"{mean['forest balanced']:.1f}, {mean['balanced']:.1f}",
            "log loss": f"{mean['forest log loss']:.2f}, {mean['log loss']:.2f}",
            "tasks harmed, %": f"{percent['harmed']:.0f}",
            "worst family, points": f"{gains.min():+.1f}",
            "estimated accuracy is off by": f"{mean['off']:.1f}",
            "its range holds, %": f"{percent['held']:.0f}",
            "the range's width": f"{tasks['width'].mean():.1f}",
            "warnings of unknown rows, %": f"{percent['alarm']:.0f}",
        }

    print()
    table = pd.DataFrame({name: column(tasks) for name, tasks in results.items()})
    print_table(["", *table.columns], table.reset_index().to_numpy().tolist())
    print(f"\nAnother random_state moves a task by {results['the 15 families'].moved.mean():.2f}")
    verdicts = pd.concat(results.values()).groupby("verdict")
    print_table(
        ["verdict", "tasks", "mean accuracy, %", "the worst tenth is below", "estimate off by"],
        [
            [name, len(own), *(f"{x:.0f}" for x in (*found, own.off.mean()))]
            for name, own in verdicts
            for found in [(own.accuracy.mean(), own.accuracy.quantile(0.1))]
        ],
    )


def parts(folder, seeds):
    """Each voter alone, and the two votes."""

    def alone(shift):
        votes = observe(as_lesson(shift), "table").votes
        names = "none", "shares", "moments", "joint", "the readings' vote", "the subspace"
        found = [*votes["table readings"][1], *votes["table subspace"][1]]
        return {"family": shift.family, **dict(zip(names, found, strict=True))}

    means = (
        pd.DataFrame(in_parallel(alone, every_shift(CORE, folder))).groupby("family").mean().mean()
    )
    print_table(["", *means.index], [["accuracy, %", *(f"{mean:.1f}" for mean in means)]])


def labels(folder, seeds):
    """Accuracy on all target rows, given ones included, where a target has 400 rows or more."""
    counts = 10, 25, 50, 100, 200

    def curves(shift):
        truth, (source, target) = shift.y_target, shift.filled()
        model, plain = fitted(shift), forest().fit(source, shift.y_source)
        suggested = model.suggest(max(counts))
        found = {
            ("forest, random rows", 0): 100 * plain.score(target, truth),
            ("LRDA, suggested rows", 0): 100 * np.mean(model.transduction_ == truth),
        }
        drawn = np.random.default_rng(0).permutation(len(truth))

        def score(predicted, rows):
            return 100 * np.mean(np.isin(np.arange(len(truth)), rows) | (predicted == truth))

        for n in counts:
            rows = drawn[:n]
            weights = np.r_[np.ones(len(source)), np.full(n, max(1, len(source) / 4 / n))]
            plain = forest().fit(
                np.r_[source, target[rows]], np.r_[shift.y_source, truth[rows]], weights
            )
            found["forest, random rows", n] = score(plain.predict(target), rows)
            runs = {"LRDA, suggested rows": (suggested[:n], True)}
            if n == 50:
                runs["LRDA, random rows"] = drawn[:n], True
                runs["LRDA, suggested rows, `residual=False`"] = suggested[:n], False
            for name, (rows, residual) in runs.items():
                given = np.where(np.isin(np.arange(len(truth)), rows), truth, None)
                found[name, n] = score(fitted(shift, given, residual=residual).transduction_, rows)
        return pd.Series(found)

    large = [shift for shift in every_shift(CORE, folder) if len(shift.y_target) >= 400]
    found = pd.DataFrame(in_parallel(curves, large)).groupby([shift.family for shift in large])
    means = found.mean().mean().unstack()
    print_table(
        ["labels", 0, *counts],
        [[name, *(f"{x:.1f}".replace("nan", "") for x in row)] for name, row in means.iterrows()],
    )


def speed(folder, seeds):
    """LRDA gets the frames as they are; the forest gets its columns ready made."""

    def plain(n_jobs, X, y, new):
        return forest(n_jobs).fit(X, y).predict(new)

    seconds = []
    for shift in every_shift(CORE, folder):
        source, target = shift.filled()
        runs = [partial(fitted, shift)]
        runs += [partial(plain, n_jobs, source, shift.y_source, target) for n_jobs in (1, 2)]
        seconds.append([best_time(run, 2) for run in runs])
    means = [f"{mean:.3f}" for mean in np.exp(np.log(seconds).mean(axis=0))]
    print_table(["", "LRDA", "forest", "forest, `n_jobs=2`"], [["seconds, geometric mean", *means]])


def made_up(folder, seeds):
    """Nine tables under nine shifts, and skada's four generators."""

    def measured(case):
        task = Task(*case[2])
        with leaving_out(f"made-up {case[1]}"):
            return task.source_only(), task.standardised(), task.score(task.fit().transduction_)

    require_left_out("table", folder)
    scores = defaultdict(list)
    cases = [case for seed in seeds for case in (*table_tasks(seed), *skada_tasks(seed))]
    for case, found in zip(cases, in_parallel(measured, cases), strict=True):
        scores[case[0]].append(found)
    scores["all"] = [row for rows in scores.values() for row in rows]
    rows = [[family, *np.mean(rows, axis=0).round(1)] for family, rows in scores.items()]
    print_table(["shift", "source only", "standardised", "LRDA"], rows)


if __name__ == "__main__":
    run_parts(__doc__, accuracy, parts, labels, speed, optional=[made_up])
