"""A varied suite of shifted tables, made from scikit-learn's bundled data and generators."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn import datasets

Table = tuple[np.ndarray, np.ndarray]
Task = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def sensor_array(rng: np.random.Generator) -> Table:
    """Six gases at log-normal concentrations, read by 32 sensors in units of their own."""
    y = rng.choice(6, 1200, p=[0.25, 0.25, 0.2, 0.1, 0.1, 0.1])
    response = np.exp(rng.normal(0, 0.25, (6, 32)))[y]
    concentration = rng.lognormal(0, 0.6, (len(y), 1)) ** rng.uniform(0.5, 1, 32)
    noise = rng.lognormal(0, 0.3, response.shape)
    return response * concentration * noise * 10 ** rng.uniform(-2, 4, 32), y


def magnitudes(rng: np.random.Generator) -> Table:
    """Three classes along one ray, so that a row's direction says nothing."""
    y = rng.integers(3, size=900)
    return (2 + y[:, None]) * rng.uniform(1, 2, 6) + rng.normal(0, 1.0, (len(y), 6)), y


def base_tables(rng: np.random.Generator) -> dict[str, Table]:
    seed = int(rng.integers(1 << 30))
    X, progression = datasets.load_diabetes(return_X_y=True, scaled=False)
    return {
        "iris": datasets.load_iris(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "cancer": datasets.load_breast_cancer(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
        "diabetes": (X, (progression > np.median(progression)).astype(int)),
        "noisy": datasets.make_classification(
            1000, 40, n_informative=6, n_classes=4, n_clusters_per_class=1, random_state=seed
        ),
        "moons": datasets.make_moons(600, noise=0.2, random_state=seed),
        "sensors": sensor_array(rng),
        "magnitudes": magnitudes(rng),
    }


def offset_and_gain(task: Task, rng: np.random.Generator, size: float = 1.0) -> Task:
    source, y, target, truth = task
    gain, offset = rng.normal(0, size, (2, source.shape[1]))
    return source, y, target * np.exp(0.3 * gain) + offset * source.std(axis=0), truth


def other_units(task: Task, rng: np.random.Generator) -> Task:
    source, y, target, truth = offset_and_gain(task, rng, 0.5)
    units = 10 ** rng.uniform(-3, 3, source.shape[1])
    return source * units, y, target * units, truth


def heavy_tails(task: Task, rng: np.random.Generator) -> Task:
    source, y, target, truth = task
    spread = 0.3 * source.std(axis=0)
    source, target = (X + spread * rng.standard_t(1.5, X.shape) for X in (source, target))
    return source, y, target + spread * rng.normal(size=len(spread)), truth


def other_shares(task: Task, rng: np.random.Generator) -> Task:
    source, y, target, truth = task
    kept = rng.random(len(truth)) < rng.permutation(np.geomspace(1, 0.1, y.max() + 1))[truth]
    return source, y, target[kept], truth[kept]


def one_corner(task: Task, rng: np.random.Generator) -> Task:
    """Covariate shift: the target keeps mostly the rows at one end of a random direction."""
    source, y, target, truth = task
    position = target / (target.std(axis=0) + 1e-9) @ rng.normal(size=target.shape[1])
    position = (position - position.mean()) / position.std()
    kept = rng.random(len(truth)) < 1 / (1 + np.exp(-3 * position))
    return source, y, target[kept], truth[kept]


def more_noise(task: Task, rng: np.random.Generator) -> Task:
    source, y, target, truth = task
    return source, y, target + rng.normal(size=target.shape) * 0.5 * source.std(axis=0), truth


SHIFTS: dict[str, Callable[[Task, np.random.Generator], Task]] = {
    "no shift": lambda task, rng: task,
    "slight drift": lambda task, rng: offset_and_gain(task, rng, 0.2),
    "offset and gain": offset_and_gain,
    "units and drift": other_units,
    "heavy tails": heavy_tails,
    "other shares": other_shares,
    "shares and drift": lambda task, rng: offset_and_gain(other_shares(task, rng), rng),
    "one corner": one_corner,
    "more noise": more_noise,
}


def table_tasks(seed: int) -> Iterator[tuple[str, str, Task]]:
    """The family of shift, the table's name, and the task."""
    rng = np.random.default_rng(seed)
    for name, (X, y) in base_tables(rng).items():
        for family, shift in SHIFTS.items():
            first, second = np.array_split(rng.permutation(len(y)), 2)
            yield family, name, shift((X[first], y[first], X[second], y[second]), rng)


def skada_tasks(seed: int) -> Iterator[tuple[str, str, Task]]:
    from skada.datasets import make_shifted_datasets

    for shift in ("covariate_shift", "target_shift", "conditional_shift", "subspace"):
        for label in ("binary", "multiclass"):
            X, y, domain = make_shifted_datasets(
                40, 40, shift=shift, noise=0.2, label=label, random_state=seed
            )
            task = X[domain >= 0], y[domain >= 0], X[domain < 0], y[domain < 0]
            yield f"skada {shift.replace('_', ' ')}", label, task
