import numpy as np
import pytest

from lrda import make_method
from lrda.bench import published
from lrda.bench.published import published_accuracy, published_settings
from lrda.datasets import load_benchmark
from lrda.datasets.catalogue import parts_of, tasks_among
from lrda.numerics.shallow.preprocessing import preprocess

TABLES = published._tables()
ENTRIES = [
    (method, benchmark)
    for method, table in TABLES.items()
    if method != "task-order"
    for benchmark in table
    if benchmark != "settings"
]


def test_every_entry_has_valid_settings_a_source_and_a_mean_that_fits_its_tasks():
    for method, benchmark in ENTRIES:
        tasks = tasks_among([part.name for part in parts_of(benchmark)], benchmark)
        for task in tasks:
            if settings := published_settings(method, benchmark, task):
                make_method(method.partition(":")[0], **settings)
        figures = [published_accuracy(method, benchmark, task) for task in tasks]
        mean = published_accuracy(method, benchmark)
        assert ("source" in TABLES[method][benchmark]) == bool(mean or any(figures))
        if mean and all(figures):
            assert np.mean(figures) == pytest.approx(mean, abs=0.35), (method, benchmark)


def test_settings_are_layered_and_unknowns_are_empty():
    assert published_settings("dice", "mnist-usps", ("mnist", "usps"))["n_components"] == 10
    assert published_settings("dice", "mnist-usps", ("usps", "mnist"))["n_components"] == 30
    assert published_settings("jda", "reviews") == {}
    assert published_accuracy("lrda-paper", "office31-fc7", ("amazon", "dslr@amazon")) == 67.8
    assert published_accuracy("otgl", "pie", ("C05", "C27")) is None
    assert published_accuracy("jda", "reviews") is None


@pytest.mark.parametrize("method", ["1nn", "jda", "jgsa", "dice:1nn"])
def test_a_published_figure_is_reproduced(benchmark_data, method):
    domains, task = load_benchmark("surf", benchmark_data).domains, ("dslr", "webcam")
    model = make_method(method.partition(":")[0], **published_settings(method, "surf", task))
    X_target, y_target = domains["webcam"]
    model.fit(*domains["dslr"], X_target=X_target)
    accuracy = 100 * np.mean(model.transduction_ == y_target)
    assert accuracy == pytest.approx(published_accuracy(method, "surf", task), abs=0.7)


def test_ati_gains_on_standardised_surf_from_the_small_source(benchmark_data):
    domains = load_benchmark("surf", benchmark_data).domains
    (X, y), (X_target, truth) = (
        (preprocess("sum+zscore", domains[name][0], domains[name][0]).source, domains[name][1])
        for name in ("dslr", "amazon")
    )
    adapted, plain = (
        np.mean(make_method(name).fit(X, y, X_target=X_target).transduction_ == truth)
        for name in ("ati", "svm")
    )
    assert adapted > plain
