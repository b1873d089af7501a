"""`LRDARegressor` beside a plain regressor, and the fit of its weights: docs/regression.md.

Errors are on the target rows whose labels were not given.
"""

import json
import time
import warnings
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy import optimize, special
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV
from suites.families import Shift
from suites.numeric import (
    CORE,
    FURTHER,
    HELD_BACK,
    SIMULATED,
    made_shifts,
    plain_regressor,
    real_shifts,
)
from tasks import run_parts

from lrda import LRDARegressor
from lrda.estimators.encoding import encoded
from lrda.numerics.lrda.regression.readings import Readings, read_target
from lrda.numerics.lrda.regression.reference import Reference
from lrda.numerics.lrda.regression.spread import FREEDOM
from lrda.numerics.lrda.regression.voters import Voters
from lrda.numerics.lrda.regression.weights import WEIGHTS, weighted
from lrda.numerics.lrda.vote import without_negligible

warnings.filterwarnings("ignore", "Not used as features")

SEEN = [*CORE, *FURTHER, *SIMULATED]
_PENALTY = 0.003
_LESSON_ROWS = 300


@dataclass
class Lesson:
    """What one task says about the weights."""

    family: str
    group: tuple[str, bool]
    reference: Reference
    readings: Readings
    """Its `members` are those of the rows `X`."""
    X: np.ndarray
    y: np.ndarray
    products: np.ndarray
    """The mean products of the readings' errors."""

    def doubts(self, vote_weights: dict[str, float]) -> tuple[pd.DataFrame, np.ndarray]:
        """Of each row under that vote, and its squared error."""
        weights = without_negligible(special.softmax(weighted(vote_weights, self.readings.signs)))
        voters = Voters(self.reference, self.readings.corrections, weights)
        vote = voters.vote(self.X, self.readings.members)
        return pd.DataFrame(vote.doubts), (vote.values - self.y) ** 2


def tasks(families: list[str], folder: Path) -> list[tuple[Shift, bool]]:
    """Each shift, and whether it is made up."""
    return [
        (shift, shifts is made_shifts)
        for family in families
        for shifts in (real_shifts, made_shifts)
        for shift in shifts(family, folder)
    ]


def fitted(shift: Shift, given: np.ndarray | None = None) -> LRDARegressor:
    y_target = np.full(len(shift.target), np.nan)
    if given is not None:
        y_target[given] = shift.y_target[given]
    return LRDARegressor().fit(
        shift.source, shift.y_source, X_target=shift.target, y_target=y_target
    )


def lesson_of(shift: Shift, is_made: bool) -> Lesson:
    model = fitted(shift)
    reference = model.target_models_[-1].voters.reference
    X = np.asarray(encoded(shift.target, model.encoding_, "X")[:], float)
    readings, y = read_target(reference, X), reference.units.standard(shift.y_target)
    errors, first = reference.model.mixed(readings.members) - y, slice(_LESSON_ROWS)
    readings = replace(readings, members=readings.members[..., first])
    group, products = (shift.family, is_made), errors @ errors.T / len(y)
    return Lesson(shift.family, group, reference, readings, X[first], y[first], products)


def fit_weights(lessons: list[Lesson]) -> dict[str, dict[str, float]]:
    """A family's real tasks together count once, and so do its made-up ones."""
    groups = pd.Series([lesson.group for lesson in lessons])
    counts = (1 / groups.map(groups.value_counts().to_dict().get) / groups.nunique()).to_numpy()
    vote = _fit_vote(lessons, counts)
    return {"vote": vote, "spread": _fit_spread(lessons, counts, vote)}


def _fit_vote(lessons: list[Lesson], counts: np.ndarray) -> dict[str, float]:
    """By the logarithm of the RMSE. What is lost against no correction also counts squared."""
    signs = np.array([list(lesson.readings.signs.values()) for lesson in lessons])
    products = np.array([lesson.products / lesson.products[0, 0] for lesson in lessons])

    def loss(weights: np.ndarray) -> float:
        shares = special.softmax(weights @ signs, axis=1)
        lost = np.log(np.einsum("tu,tuv,tv->t", shares, products, shares)) / 2
        return counts @ (lost + np.maximum(lost, 0) ** 2) + _PENALTY * weights @ weights / 2

    found = optimize.minimize(loss, np.zeros(signs.shape[1])).x
    return dict(zip(lessons[0].readings.signs, found.round(3).tolist(), strict=True))


def _fit_spread(
    lessons: list[Lesson], counts: np.ndarray, vote: dict[str, float]
) -> dict[str, float]:
    """By the likelihood of Student errors, whose variance is the weighted doubts."""
    tables, squares = zip(*(lesson.doubts(vote) for lesson in lessons), strict=True)
    sizes = [len(table) for table in tables]
    doubts, squares = pd.concat(tables).to_numpy(), np.concatenate(squares)
    counts = np.repeat(counts / sizes, sizes)

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        variance = doubts @ np.exp(logs)
        ratio = squares / variance / (FREEDOM - 2)
        slope = (1 - (FREEDOM + 1) * ratio / (1 + ratio)) / variance
        value = counts @ (np.log(variance) + (FREEDOM + 1) * np.log1p(ratio))
        return value, (counts * slope) @ doubts * np.exp(logs)

    found = optimize.minimize(loss, np.zeros(doubts.shape[1]), jac=True, method="L-BFGS-B").x
    return dict(zip(tables[0], np.exp(found).round(3).tolist(), strict=True))


def rmse(predicted: np.ndarray, truth: np.ndarray) -> float:
    return float(np.sqrt(np.mean((np.ravel(predicted) - truth) ** 2)))


def measure(shift: Shift) -> dict[str, object]:
    source, target = shift.filled()
    start = time.process_time()
    plain = plain_regressor(source, shift.y_source).predict(target)
    middle, model, end = time.process_time(), fitted(shift), time.process_time()
    row = {"time": (end - middle) / (middle - start), "verdict": model.verdict_}
    error = rmse(model.transduction_, shift.y_target)
    row |= {"estimate": model.estimated_error_ / error, "to source": error / model.source_error_}
    for n_labels in (0, 20, 50):
        given = model.suggest(n_labels) if n_labels else np.empty(0, int)
        taught = fitted(shift, given) if n_labels else model
        new = np.setdiff1d(np.arange(len(target)), given)
        truth, (low, high) = shift.y_target[new], taught.transduction_interval_[new].T
        row[f"rmse {n_labels}"] = rmse(taught.transduction_[new], truth) / rmse(plain[new], truth)
        row[f"held {n_labels}"] = np.mean((low <= truth) & (truth <= high))
    return row


def report(rows: list[dict[str, object]]) -> None:
    """Ratios are averaged geometrically: within a family, then over families."""
    table = pd.DataFrame(rows)
    ratios, held = ["rmse 0", "rmse 20", "rmse 50", "estimate", "time"], table.filter(like="held")
    means = np.log(table[ratios]).join(held).groupby([table["set"], table["group"]]).mean()
    for each in (means, means.groupby("set").mean()):
        print(np.exp(each[ratios]).join(each[held.columns]).round(3).to_string(), end="\n\n")
    print("RMSE without labels, in multiples of the source's, on the real shifts:")
    real = table[table["set"] != "made up"].groupby("verdict")["to source"]
    print(real.describe(percentiles=[0.5, 0.9]).round(2).to_string())


def against_pls(shift: Shift) -> dict[str, float]:
    """PLS is centred on the target. The source's folds choose its components, or hindsight does."""
    (source, target), y = shift.filled(), shift.y_source
    centred = target - target.mean(axis=0) + source.mean(axis=0)
    grid = {"n_components": range(1, 21)}
    search = GridSearchCV(PLSRegression(scale=False), grid, scoring="neg_mean_squared_error")
    by_size = {
        n: rmse(PLSRegression(n, scale=False).fit(source, y).predict(centred), shift.y_target)
        for n in grid["n_components"]
    }
    errors = {
        "lrda": rmse(fitted(shift).transduction_, shift.y_target),
        "PLS": by_size[search.fit(source, y).best_params_["n_components"]],
        "PLS in hindsight": min(by_size.values()),
    }
    return {name: round(error, 2) for name, error in errors.items()}


@cache
def seen_lessons(folder: Path) -> list[Lesson]:
    return [lesson_of(*task) for task in tasks(SEEN, folder)]


def leaving_out(family: str, folder: Path):
    """Within this, the regressor uses weights that never saw `family`."""
    others = [lesson for lesson in seen_lessons(folder) if lesson.family != family]
    return mock.patch.dict(WEIGHTS, fit_weights(others))


def measured(family: str, folder: Path) -> list[dict[str, object]]:
    real = "core" if family in CORE else "further"
    return [
        {"set": "made up" if is_made else real, "group": shift.name if is_made else family}
        | measure(shift)
        for shift, is_made in tasks([family], folder)
    ]


def accuracy(folder, seeds):
    rows = []
    for family in SEEN:
        with leaving_out(family, folder):
            rows += measured(family, folder)
    report(rows)


def held_back(folder, seeds):
    report([row for family in HELD_BACK for row in measured(family, folder)])


def spectra(folder, seeds):
    with leaving_out("tablet_instrument", folder):
        for shift in real_shifts("tablet_instrument", folder):
            print(shift.name, against_pls(shift))


def fit(folder, seeds):
    """Rewrite the weights in the package."""
    text = json.dumps(fit_weights(seen_lessons(folder)), indent=2) + "\n"
    Path(files("lrda.numerics.lrda.regression") / "weights.json").write_text(text)
    print(text)


if __name__ == "__main__":
    run_parts(__doc__, accuracy, held_back, optional=[spectra, fit])
