"""Seconds for Office-31 amazon→webcam on ResNet-50 features, beside skada's DANN and DAN.

Both libraries get the same standardised input, layers, batches, optimiser and number of steps.
"""

import argparse
from functools import partial

import numpy as np
import skada.deep
from sklearn.preprocessing import StandardScaler
from timing import best_time, print_table
from torch import nn
from torch.optim import SGD

from lrda import list_methods, make_method
from lrda.datasets import load_benchmark
from lrda.estimators.deep.network import discriminator

BATCH_SIZE, WIDTH, EPOCHS = 32, 256, 7


class SameNetwork(nn.Module):
    def __init__(self, n_features, n_classes):
        super().__init__()
        self.bottleneck = nn.Sequential(
            nn.Linear(n_features, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        self.head = nn.Linear(WIDTH, n_classes)

    def forward(self, x, sample_weight=None):
        return self.head(self.bottleneck(x))


def with_skada(name, X, y, X_target, epochs=EPOCHS):
    classes, codes = np.unique(y, return_inverse=True)
    pooled = StandardScaler().fit_transform(np.vstack([X, X_target]))
    domains = np.repeat([1, -1], [len(X), len(X_target)])
    judge = nn.Sequential(discriminator(WIDTH, end_to_end=False), nn.Sigmoid(), nn.Flatten(0))
    method = partial(skada.deep.DANN, domain_classifier=judge) if name == "dann" else skada.deep.DAN
    model = method(
        SameNetwork(X.shape[1], len(classes)),
        layer_name="bottleneck",
        batch_size=BATCH_SIZE,
        max_epochs=epochs,
        train_split=None,
        verbose=0,
        optimizer=SGD,
        lr=0.01,
        optimizer__momentum=0.9,
        optimizer__nesterov=True,
        optimizer__weight_decay=5e-4,
    )
    model.fit(pooled, np.r_[codes, np.full(len(X_target), -1)], sample_domain=domains)
    return classes[model.predict(pooled[len(X) :], sample_domain=domains[len(X) :])]


def with_lrda(name, X, y, X_target, **parameters):
    return make_method(name, **parameters).fit(X, y, X_target=X_target).transduction_


def beside_skada(name, task, repeats):
    with_skada(name, *task, epochs=1)  # imports and first calls are not timed
    n_steps = EPOCHS * (len(task[0]) // BATCH_SIZE)
    ours = partial(with_lrda, name, *task, n_steps=n_steps, batch_size=BATCH_SIZE)
    runs = (partial(with_skada, name, *task), ours, partial(ours, mixed_precision=False))
    peer, *own = (best_time(run, repeats) for run in runs)
    return [name, f"{peer:.2f}", *(f"{seconds:.2f} ({seconds / peer:.2f})" for seconds in own)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of benchmark data")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    domains = load_benchmark("office31-resnet50", arguments.data).domains
    task = (*domains["amazon"], domains["webcam"][0])
    print_table(
        ["method", "skada, s", "lrda, s (ratio)", "lrda in float32, s (ratio)"],
        (beside_skada(name, task, arguments.repeats) for name in ("dann", "dan")),
    )
    print_table(
        ["method at its defaults", "seconds"],
        (
            [name, f"{best_time(partial(with_lrda, name, *task), 1):.1f}"]
            for name in list_methods("deep")
        ),
    )


if __name__ == "__main__":
    main()
