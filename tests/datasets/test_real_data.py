"""The loaders against the published accuracies of the nearest neighbour."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize, scale

from lrda.datasets import load_benchmark


def nearest_neighbour_accuracies(benchmark, prepare):
    domains = {name: (prepare(X), y) for name, (X, y) in benchmark.domains.items()}
    return [
        100 * KNeighborsClassifier(1).fit(*domains[source]).score(*domains[target])
        for source, target in benchmark.tasks
    ]


def test_surf(benchmark_data):
    accuracies = nearest_neighbour_accuracies(
        load_benchmark("surf", benchmark_data), lambda X: scale(normalize(X.astype(float), "l1"))
    )
    assert len(accuracies) == 12
    assert np.mean(accuracies) == pytest.approx(31.37, abs=0.005)


@pytest.mark.parametrize(
    ("name", "published"), [("mnist-usps", [65.94, 44.70]), ("coil20", [83.61, 82.78])]
)
def test_files_with_samples_in_columns(benchmark_data, name, published):
    accuracies = nearest_neighbour_accuracies(load_benchmark(name, benchmark_data), normalize)
    assert accuracies == pytest.approx(published, abs=0.005)


def test_pie(benchmark_data):
    accuracies = nearest_neighbour_accuracies(load_benchmark("pie", benchmark_data), normalize)
    assert len(accuracies) == 20
    # 34.76 on the published files, 34.71 on crops rebuilt from JPEG copies.
    assert 34.705 <= np.mean(accuracies) <= 34.765


@pytest.mark.parametrize(
    ("name", "domain", "shape", "n_classes"),
    [
        ("decaf6", "dslr", (157, 4096), 10),
        ("reviews", "books", (2000, 400), 2),
        ("office31-resnet50", "amazon", (2817, 2048), 31),
        ("office31-dinov2s", "webcam", (795, 384), 31),
    ],
)
def test_sizes(benchmark_data, name, domain, shape, n_classes):
    X, y = load_benchmark(name, benchmark_data).domains[domain]
    assert (X.shape, X.dtype, y.shape, len(set(y))) == (shape, np.float32, shape[:1], n_classes)
