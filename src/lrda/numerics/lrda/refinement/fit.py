"""The deployed model's probabilities stand in for the source of the shared subspace."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from lrda.numerics.arrays import TINY, normalised, one_hot, ramp, unit_rows
from lrda.numerics.lrda.directions.linear import belief_in
from lrda.numerics.lrda.refinement.model import Refinement, sureness
from lrda.numerics.lrda.refinement.spaces import SIZES, Space
from lrda.numerics.lrda.settings import Settings
from lrda.numerics.lrda.shared.anchors import MAX_ANCHORS, NEIGHBOUR_WEIGHT, Anchors
from lrda.numerics.lrda.shared.landmarks import fit_kernel_features
from lrda.numerics.lrda.shared.rounds import factors_toward, run_rounds
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.moments import moments_of
from lrda.numerics.neighbours import TAPER, neighbour_mean, purity_of, smoothed

_SMOOTHING = 0.8, 11
_KERNEL_WEIGHT = 0.5
_APART = (3.0, 3.6)
"""The halves of a single normal cloud have a `separation` of 2.7, and those of a flat one 3.5."""
_FARTHEST = 6
_FEWEST_MEMBERS = 5
_OPPOSED = (0.04, 0.1)
"""A few sure rows among another class are its stragglers. Many show a model that is too sure."""
_RELATED = (0.03, 0.12)
"""The purity from which the features begin to tell the labels, and from which they do."""


def settings_for(view: str | None, seed: int) -> Settings:
    """Those of `LRDA()`, without what compares two domains."""
    return Settings(
        view=view,
        n_components=None,
        n_landmarks=None,
        n_rounds=None,
        n_neighbors=5,
        beta=1.0,
        gamma=0.0,
        phi=0.5,
        residual=False,
        rotate=False,
        kernel_weight=None,
        random_state=seed,
    )


def fit_refinement(
    space: Space, given: np.ndarray, settings: Settings
) -> tuple[Refinement, np.ndarray]:
    """From shuffled rows and their `given` probabilities. Also gives those rows' refined ones."""
    (n_rows, n_classes), unit, codes = given.shape, unit_rows(space.rows), given.argmax(axis=1)
    teacher = given.astype(np.float32) + np.float32(TINY)
    # Reversed, so that the landmarks of the two sides are different rows.
    task = Task(unit[::-1], codes[::-1], unit, np.full(n_rows, -1), n_classes)
    place = space.rows if space.imitation else unit
    graph, purity = task.graph(place, settings.n_neighbors), purity_of(place, codes)
    sizes = SIZES.resolved(settings, n_classes)
    landmarks = fit_kernel_features(task, sizes.n_landmarks, purity).landmarks
    shares = likely_shares(teacher, graph)
    in_shares = normalised(teacher * factors_toward(shares, teacher, n_steps=30))
    moments = moments_of(landmarks.features(unit), in_shares)
    kernel = run_rounds(task, landmarks, moments, graph, shares, sizes.n_rounds, settings)

    # A table's classes often overlap, and its clusters then follow other traits.
    logits = np.log(given + TINY)
    are_clusters = ramp(separation(logits, kernel.labels), *_APART) if space.imitation else 1.0
    kept = slice(MAX_ANCHORS)
    k = max(task.n_neighbours(settings.n_neighbors), 1)
    anchors = Anchors(place[kept], teacher[kept], np.ones(n_rows)[kept], NEIGHBOUR_WEIGHT, k, TAPER)
    model = Refinement(
        space.embedding,
        kernel.path,
        anchors,
        replace(anchors, labels=kernel.labels[kept]),
        space.imitation,
        _KERNEL_WEIGHT * are_clusters,
        ramp(purity, *_RELATED),
    )
    around, sure = neighbour_mean(teacher, graph), sureness(given)
    is_opposed = model.vote(given, around, kernel.labels).argmax(axis=1) != codes
    model = replace(model, deference=1 - ramp(sure @ is_opposed / (sure.sum() + TINY), *_OPPOSED))
    return model, model.vote(given, around, kernel.labels)


def likely_shares(given: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
    """A shift makes a model favour some classes, so shares that are nearly even get more so.

    Clearly uneven ones are believed, and counted by neighbourhood: a class that the target lacks
    collects doubt everywhere, but wins nowhere.
    """
    n_rows, n_classes = given.shape
    winners = smoothed(given, graph, *_SMOOTHING).argmax(axis=1)
    won, evened = np.bincount(winners, minlength=n_classes) / n_rows, given.mean(axis=0) ** 0.5
    belief = belief_in(won - 1 / n_classes)
    return belief * won + (1 - belief) * evened / evened.sum() + 1e-4


def separation(logits: np.ndarray, labels: np.ndarray) -> float:
    """How many standard deviations part a row's class in `labels` from its strongest rival, on the
    log odds between the two. The mean over the rows."""
    codes = labels.argmax(axis=1)
    members = one_hot(codes, logits.shape[1], float)
    counts = members.sum(axis=0)
    rivals = np.where((members > 0) | (counts < _FEWEST_MEMBERS), -np.inf, logits).argmax(axis=1)
    odds = logits[np.arange(len(codes)), codes][:, None] - logits
    means, squares = (members.T @ odds**power / counts.clip(1)[:, None] for power in (1, 2))
    variances = np.maximum(squares - means**2, 0)
    apart = (means + means.T) / np.sqrt((variances + variances.T) / 2 + 1e-9)
    is_common = counts >= _FEWEST_MEMBERS
    apart = np.minimum(apart, _FARTHEST) * np.outer(is_common, is_common)
    return float(apart[codes, rivals].mean())
