"""What a deployed model gains from `correct` and from `refine`: docs/deployed.md."""

import warnings
from functools import cache

import numpy as np
from fit_weights import leaving_out, require_left_out
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from suites.families import CORE, HELD_BACK, forest, shifts
from tasks import OFFICE, benchmark, long_tail, partial, run_parts, tasks, whole
from timing import print_table

from lrda import LRDA, refine

warnings.filterwarnings("ignore", "Not used as features")


def print_families(families, folder, scores, header):
    """`scores` gives a task's accuracy before, and after."""
    rows, gains = [], []
    for family in families:
        before, after = 100 * np.array([scores(shift) for shift in shifts(family, folder)]).T
        rows.append([before.mean(), after.mean(), np.mean(after - before), min(after - before)])
        gains += list(after - before)
    rows.append([*np.mean(rows, axis=0)[:3], min(gains)])
    named = [(name, *np.round(row, 1)) for name, row in zip([*families, "mean"], rows, strict=True)]
    print_table(["family", *header, "gain", "worst task"], named)
    print(f"{np.sum(np.less(gains, -3))} of {len(gains)} tasks lose more than 3 points.\n")


def corrected(folder, seeds):
    def scores(shift):
        with leaving_out(shift.family):
            model = LRDA().fit(shift.source, shift.y_source, X_target=shift.target)
            if not model.view_.startswith("table"):  # as the error of `correct` advises
                print(f"{shift.family}, {shift.name}: fitted again as a table")
                model = LRDA(view="table").fit(shift.source, shift.y_source, X_target=shift.target)
        source, target = shift.filled()
        moved = shift._replace(target=model.correct(shift.target)).filled()[1]
        trees = forest().fit(source, shift.y_source)
        return [trees.score(X, shift.y_target) for X in (target, moved)]

    require_left_out("table", folder)
    print_families(CORE, folder, scores, ["forest", "on the corrected table"])


def refined(model, X, table, truth):
    """`model` takes `X`, and `refine` the same rows as the `table` that the user has."""
    labels = refine(table, model.predict_proba(X), classes=model.classes_).transduction_
    return model.score(X, truth), np.mean(labels == truth)


def refined_table(shift):
    source, target = shift.filled()
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    return refined(model.fit(source, shift.y_source), target, shift.target, shift.y_target)


def tables(folder, seeds):
    print_families(CORE, folder, refined_table, ["regression", "refined"])


def held_back(folder, seeds):
    print_families(HELD_BACK, folder, refined_table, ["regression", "refined"])


@cache
def deployed(name, folder, domain):
    model = make_pipeline(Normalizer(), LogisticRegression(alpha=0.01, max_iter=300))
    return model.fit(*benchmark(name, folder).domains[domain])


def images(folder, seeds):
    def row(name, keep):
        before, after = 100 * np.transpose(
            [
                refined(deployed(*task.source), task.X_target, task.X_target, task.y_target)
                for task in tasks(name, folder, keep=keep)
            ]
        )
        figures = before.mean(), after.mean(), np.mean(after - before), min(after - before)
        return name, keep.__name__, *np.round(figures, 1)

    header = ["features", "target", "regression", "refined", "gain", "worst task"]
    print_table(header, (row(n, keep) for n in OFFICE for keep in (whole, partial, long_tail)))


if __name__ == "__main__":
    run_parts(__doc__, corrected, images, tables, held_back)
