"""Compare methods at their defaults on a public benchmark.

python examples/research_comparison.py [FOLDER]

COIL20 is read from FOLDER, or else downloaded once.
"""

import sys

import numpy as np

from lrda import make_method
from lrda.datasets import load_benchmark

benchmark = load_benchmark("coil20", *sys.argv[1:])
for name in ["1nn", "coral", "jda", "dice", "lrda-paper", "lrda"]:
    scores = []
    for source, target in benchmark.tasks:
        (X, y), (X_target, truth) = benchmark.domains[source], benchmark.domains[target]
        labels = make_method(name).fit(X, y, X_target=X_target).transduction_
        scores.append(np.mean(labels == truth))
    print(f"{name:12}{np.mean(scores):.1%}")
