"""Follow an instrument whose columns drift further with each batch, without new labels.

python examples/drifting_table.py
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lrda import LRDA

X, y = load_breast_cancer(return_X_y=True)
rng = np.random.default_rng(0)
source, *batches = np.split(rng.permutation(len(y)), [200, 320, 440])
gain, offset = rng.uniform(1, 1.3, X.shape[1]), rng.normal(size=X.shape[1]) * X.std(axis=0)

plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[source], y[source])
model = LRDA()
for age, rows in enumerate(batches, start=1):
    drifted = X[rows] * gain**age + offset * age
    if age == 1:
        model.fit(X[source], y[source], X_target=drifted)
    else:
        model.update(drifted)  # the source is no longer needed
    print(
        f"batch {age}: not adapted {plain.score(drifted, y[rows]):.0%}, "
        f"LRDA {np.mean(model.transduction_ == y[rows]):.0%} "
        f"(estimated without labels: {model.estimated_accuracy_:.0%})"
    )
