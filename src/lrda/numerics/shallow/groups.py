"""Class means, and the MMD terms written on them instead of on a rows x rows matrix M.

A group is one class in one domain: the source's classes come first, then the target's. With U the
group means, a difference of means is U'q for a short vector q, and X'MX = U'QU for Q = Σ qq'.

A class without target rows drops out. The authors' programs of JDA, DICE, JGSA and MEDA pull its
source mean toward zero instead.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from lrda.numerics.shallow.steps import reciprocal


class Groups(NamedTuple):
    means: np.ndarray
    """Zero for an empty group, which no term uses."""
    counts: np.ndarray

    def joined(self, other: Groups) -> Groups:
        return Groups(np.vstack([self.means, other.means]), np.append(self.counts, other.counts))


def class_groups(X: np.ndarray, labels: np.ndarray, n_classes: int) -> Groups:
    """The class means of one domain, in float64."""
    counts = np.bincount(labels, minlength=n_classes)
    entries = np.ones(len(X), dtype=X.dtype), (labels, np.arange(len(X)))
    sums = sparse.csr_array(entries, shape=(n_classes, len(X))) @ X
    return Groups(sums * reciprocal(counts)[:, None], counts)


def within_scatter(X: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """The scatter of the rows about their class means."""
    deviations = X - class_groups(X, labels, n_classes).means.astype(X.dtype)[labels]
    return deviations.T @ deviations


def marginal_term(counts: np.ndarray) -> np.ndarray:
    """Q for the difference of the two domains' means, weighted by the number of classes."""
    source, target = np.split(counts, 2)
    q = np.append(source / source.sum(), -target / target.sum())
    return len(source) * np.outer(q, q)


def conditional_term(counts: np.ndarray) -> np.ndarray:
    """Q for the differences of each class's two means. A class absent from a domain is skipped."""
    source, target = np.split(counts, 2)
    return np.kron([[1.0, -1.0], [-1.0, 1.0]], np.diag((source > 0) & (target > 0)))


def repulsion_term(counts: np.ndarray) -> np.ndarray:
    """Q for each class's mean against the other domain's mean over all other classes."""
    source, target = np.split(counts, 2)
    terms = []
    for own, other, order in (source, target, 1), (target, source, -1):
        rest = other * (1 - np.eye(len(own)))
        sizes = rest.sum(axis=1)
        q = np.hstack([np.eye(len(own)), -rest * reciprocal(sizes)[:, None]][::order])
        terms.append(q[(own > 0) & (sizes > 0)])
    q = np.vstack(terms)
    return q.T @ q


def unit_norm(Q: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Q scaled so that its M has Frobenius norm 1, as the published ridge values assume."""
    weights = reciprocal(counts)
    return Q / (np.sqrt(weights @ Q**2 @ weights) or 1.0)
