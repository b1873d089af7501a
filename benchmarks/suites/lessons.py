"""The tasks from which the weights of LRDA's votes and confidences are fitted."""

from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np
from scale import dense_domains
from sklearn.feature_extraction.text import TfidfVectorizer
from tasks import BENCHMARKS, SHIFTED, Task, benchmark, long_tail, origin_of, partial, tasks

from suites.families import CORE, FURTHER, origin, shifts
from suites.made_up import table_tasks


class Lesson(NamedTuple):
    origin: str
    """The data that it comes from. All lessons of one origin are left out together."""
    family: str
    variant: str
    """Empty for the task as it is."""
    task: Task


def as_lesson(shift):
    source, target = shift.numbers()
    task = Task(source, shift.y_source, target, shift.y_target)
    return Lesson(origin(shift.family), shift.family, "", task)


def weights_of(lessons):
    """By family, however many tasks it has. The real shifts count double; variants a quarter."""
    kinds = [(lesson.family, bool(lesson.variant)) for lesson in lessons]
    counts = Counter(kinds)
    parts = [0.25 if is_variant else 1 + (family in CORE) for family, is_variant in kinds]
    weights = np.array(parts) / [counts[kind] for kind in kinds]
    return weights / weights.sum()


def cut(task, source=slice(None), target=slice(None)):
    return Task(*(part[source] for part in task[:2]), *(part[target] for part in task[2:4]))


def corner(task, rng):
    """The target's rows at one end of a column that tells much about the class."""
    source, target = np.nan_to_num(task.X_source), np.nan_to_num(task.X_target)
    means = [source[task.y_source == label].mean(axis=0) for label in np.unique(task.y_source)]
    telling = np.argsort(-np.std(means, axis=0) / (source.std(axis=0) + 1e-9))[rng.integers(2)]
    column = target[:, telling] * rng.choice([-1, 1])
    position = (column - column.mean()) / (column.std() + 1e-9)
    return rng.random(len(column)) < 1 / (1 + np.exp(-3 * position))


def drifted(task, rng, size=1):
    gain, offset = rng.normal(size=(2, task.X_source.shape[1]))
    source = np.nan_to_num(task.X_source)
    is_measured = np.array([len(np.unique(column)) > 10 for column in source.T])
    moved = task.X_target * np.exp(0.2 * gain * size**0.5) + size * offset * source.std(axis=0)
    return task._replace(X_target=np.where(is_measured, moved, task.X_target))


def table_variants(task, number):
    """Real targets are mostly as balanced as their source, which users' need not be."""
    rng, y = np.random.default_rng(number), task.y_target
    has_many = len(np.unique(y)) > 3
    if number % 3 == 0 or has_many:
        keep = partial if has_many and number % 2 else long_tail
        thinned = cut(task, target=keep(y, rng))
        yield "other shares", drifted(thinned, rng) if number % 4 > 2 else thinned
    if number % 6 == 2:
        yield "other units", drifted(task, rng, 10)
    if number % 3 == 1:
        yield "one corner", cut(task, target=corner(task, rng))


def within_one_domain(X, y, rng):
    """Two halves of a table, where nothing has moved but the classes that are present."""
    task = cut(Task(X, y, X, y), *np.array_split(rng.permutation(len(y))[:2000], 2))
    names, counts = np.unique(task.y_target, return_counts=True)
    one = rng.choice(names[counts >= np.median(counts)])
    yield "one class", cut(task, target=task.y_target == one)
    if len(names) > 2:
        some = cut(
            task, target=partial(task.y_target, rng) if len(names) > 4 else task.y_target != one
        )
        yield "some classes", some
        yield "some classes, drifted", drifted(some, rng)
        yield "a new class", cut(task, source=task.y_source != one)


def table_lessons(folder):
    real = [shift for family in (*CORE, *FURTHER) for shift in shifts(family, folder)]
    for number, shift in enumerate(real):
        task = as_lesson(shift).task
        for variant, each in [("", task), *table_variants(task, number)]:
            if len(each.y_target) >= 30:
                yield Lesson(origin(shift.family), shift.family, variant, each)
    rng = np.random.default_rng(0)
    for shift in {shift.family: shift for shift in real}.values():
        for variant, each in within_one_domain(shift.numbers()[0], shift.y_source, rng):
            if len(each.y_target) >= 20:
                yield Lesson(origin(shift.family), shift.family, variant, each)
    for columns, classes, gap in product((4, 12, 60), (2, 3, 8), (2, 6)):
        y = rng.integers(classes, size=600)
        X = rng.normal(0, gap / columns**0.5, (classes, columns))[y] + rng.normal(
            size=(600, columns)
        )
        whole = cut(Task(X, y, X, y), slice(300), slice(300, None))
        for variant, each in [("", drifted(whole, rng)), *within_one_domain(X, y, rng)]:
            yield Lesson("Gaussian", f"Gaussian {classes}, {gap}", variant, each)
    # Twins that no sign can tell apart: the rows have really moved, or only their measurements.
    for columns, n_moved, size in product((3, 10), (1, 3), (0.7, 1.5)):
        X, rule = rng.normal(size=(2, 500, columns)), np.arange(1, columns + 1) ** -2.0
        moved = X[1] + size * rng.choice([-1, 1], columns) * (np.arange(columns) < n_moved)
        y, if_drift, if_real = (rows @ rule + rng.normal(0, 0.3, 500) > 0 for rows in (*X, moved))
        for truth in if_drift, if_real, if_real:
            yield Lesson("Gaussian", "Gaussian rule", "", Task(X[0], y, moved, truth))
    for columns, classes in product((3, 10), (2, 3, 4)):
        X = rng.normal(size=(2, 400, columns))
        scores = X[..., 0] + X[..., 1] + rng.normal(0, 0.4, (2, 400))
        y = np.digitize(scores, np.quantile(scores, np.arange(1, classes) / classes))
        task = drifted(Task(X[0], y[0], X[1], y[1]), rng, 10)
        yield Lesson("Gaussian", "Gaussian bands", "", task)
    for shift in real[::12]:
        X, X_target = shift.numbers()
        for broken in rng.normal(size=X_target.shape), 0 * X_target, np.roll(X_target, 1, axis=1):
            task = Task(X, shift.y_source, broken, shift.y_target)
            yield Lesson(origin(shift.family), shift.family, "broken target", task)
    for family, name, arrays in table_tasks(1):
        yield Lesson(f"made-up {name}", f"made-up {family}", "", Task(*arrays))
    # Short embeddings count as tables.
    for name in SHIFTED:
        for number, task in enumerate(list(tasks(name, folder))[:4]):
            axes = np.linalg.svd(task.X_source[:400], full_matrices=False)[2][:48].T
            task = Task(task.X_source @ axes, task.y_source, task.X_target @ axes, task.y_target)
            for variant, each in [("", task), *table_variants(task, number)]:
                yield Lesson(origin_of(name), f"short {name}", variant, each)
    for n_rows, n_columns in product((100, 1000), (3, 20, 100)):
        X, y = rng.normal(size=(2, n_rows, n_columns)), rng.integers(2, size=(2, n_rows))
        yield Lesson("coin flips", "coin flips", "", Task(X[0], y[0], X[1], y[1]))


def direction_lessons(folder):
    rng = np.random.default_rng(0)
    for name in BENCHMARKS:
        found = [("", task) for task in tasks(name, folder)]
        for keep in (partial, long_tail) if name in SHIFTED else ():
            found += [(keep.__name__, task) for task in tasks(name, folder, keep=keep)]
        for task in list(tasks(name, folder))[:4]:
            found.append(("skewed source", cut(task, source=long_tail(task.y_source, rng))))
        for X, y in list(benchmark(name, folder).domains.values())[:4]:
            found.append(
                ("no shift", cut(Task(X, y, X, y), *np.array_split(rng.permutation(len(y)), 2)))
            )
        task = found[0][1]
        found.append(("repeats", cut(task, source=np.arange(len(task.y_source)) // 8)))
        yield from (Lesson(origin_of(name), name, *each) for each in found)
    for family, of in ("sentences_site", "sentences"), ("amazon_product", "reviews"):
        for shift in shifts(family, folder):
            words = TfidfVectorizer(min_df=2, sublinear_tf=True)
            texts = shift.source.iloc[:, 0], shift.target.iloc[:, 0]
            source, target = map(words.fit(np.concatenate(texts)).transform, texts)
            yield Lesson(of, family, "", Task(source, shift.y_source, target, shift.y_target))
    # Wide Gaussian classes are easy for a linear classifier, yet their neighbourhoods are impure.
    for columns, classes, noise in product((150, 600), (2, 8, 40), (0, 1.7)):
        (X, y), (X_target, truth) = dense_domains(1200, columns, classes, rng)
        X, X_target = (rows + noise * rng.normal(size=X.shape) for rows in (X, X_target))
        yield Lesson("Gaussian", "Gaussian classes", "", Task(X, y, X_target, truth))
