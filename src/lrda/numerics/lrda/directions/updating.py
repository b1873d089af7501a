"""Learning from more rows than the rounds saw: the rest of a large input, or a later batch."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from lrda.numerics.arrays import Array, normalised, one_hot, ramp, to_device_of
from lrda.numerics.lrda.directions.linear import RELIABLE, LinearVoters, belief_in
from lrda.numerics.lrda.directions.offsets import offset_given
from lrda.numerics.lrda.directions.pooled import pooled_path
from lrda.numerics.lrda.directions.rotation import proven_rotation, rows_in_shares
from lrda.numerics.lrda.directions.source_model import cosine_path
from lrda.numerics.lrda.directions.trust import trust_signs, unlike
from lrda.numerics.lrda.model import Steps, TargetModel
from lrda.numerics.lrda.settings import Settings
from lrda.numerics.lrda.shared.anchors import MAX_ANCHORS, graph_space
from lrda.numerics.lrda.shared.task import Task
from lrda.numerics.lrda.shift import separability
from lrda.numerics.lrda.skill import Skill
from lrda.numerics.lrda.trust import Trust, fit_trust
from lrda.numerics.lrda.views import NO_ROTATION, Embedding
from lrda.numerics.moments import Moments, moments_of

_SMALL_BATCH = 50


@dataclass(frozen=True)
class Statistics:
    """The moments that the linear path and the kernel path need of one side."""

    linear: Moments
    kernel: Moments

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(self.linear + other.linear, self.kernel + other.kernel)


def target_statistics(model: TargetModel, X: Array, given: np.ndarray) -> Statistics:
    """With the model's own labels, except where one is given."""
    model = to_device_of(model, X)
    steps = model.steps(X)
    guessed = normalised(model.own_labels(steps)[0] ** 2)
    known = one_hot(to_device_of(given, X), guessed.shape[1])
    return _statistics(steps, known + to_device_of(given < 0, X)[:, None] * guessed)


def refitted(
    model: TargetModel, source: Statistics | None, target: Statistics | None, settings: Settings
) -> TargetModel:
    """Solve both paths again, with these statistics in place of the model's own."""
    voters = _voters(model)
    source = source or Statistics(voters.source_model.moments, model.kernel.source)
    target = target or Statistics(voters.target_moments, model.kernel.target)
    kernel = model.kernel.refitted(source.kernel, target.kernel, settings)
    path = cosine_path(source.linear, voters.source_model.sharpness)
    source_model = replace(voters.source_model, moments=source.linear, path=path)
    sharpness = float(np.linalg.norm(voters.path.weights, axis=0).mean())
    path = pooled_path(source.linear, target.linear.less(voters.offset), sharpness)
    path = replace(path, bias=voters.path.bias)
    voters = replace(voters, source_model=source_model, path=path, target_moments=target.linear)
    rows = model.normalised_anchors
    rows = graph_space(rows, kernel.subspace.embed(kernel.landmarks.features(rows)))
    return replace(model, voters=voters, kernel=kernel, anchors=replace(model.anchors, rows=rows))


def update_directions(model: TargetModel, X: Array, settings: Settings) -> TargetModel:
    """Follow a new batch of shuffled target rows: lay it on the earlier ones, then learn from it.

    The earlier rows keep their place, so errors of successive batches do not add up.
    """
    model = replace(model, embedding=_following(model, X, settings))
    steps, anchors = model.steps(X), model.anchors
    evidence = model.evidence(steps)
    model = model.trusted_on_batch(_trust_in(model, steps, evidence.labels), len(evidence.labels))
    fresh = slice(min(len(evidence.labels), max(MAX_ANCHORS // 4, MAX_ANCHORS - len(anchors.rows))))
    # The oldest quarter came from the fit itself, which knew the source, and is never dropped.
    kept = np.arange(len(anchors.rows))
    kept = np.delete(kept, kept[MAX_ANCHORS // 4 :][: max(0, len(kept) + fresh.stop - MAX_ANCHORS)])
    rows, labels, familiarity = (
        np.concatenate([earlier[kept], new[fresh]], dtype=np.float32)
        for earlier, new in (
            (anchors.rows, graph_space(steps.normalised, steps.embedded)),
            (anchors.labels, evidence.labels),
            (anchors.familiarity, evidence.familiarity),
        )
    )
    anchors = replace(anchors, rows=rows, labels=labels, familiarity=familiarity)
    earlier = Statistics(_voters(model).target_moments, model.kernel.target)
    whole = earlier + _statistics(steps, evidence.labels)
    return refitted(replace(model, anchors=anchors), None, whole, settings)


def _following(model: TargetModel, X: Array, settings: Settings) -> Embedding:
    voters, embedding = _voters(model), model.embedding
    rows, earlier = embedding.project(embedding.features(X)), voters.target_moments
    shares = expected = earlier.counts / earlier.counts.sum()
    # The batch's mean moves by drift, and by other shares. Only undoing drift clears the classes.
    offset = offset_given(shares, rows, earlier)
    offset *= ramp(voters.source_model.retained(rows - offset - voters.offset), *RELIABLE)
    for _ in range(5):
        codes = voters.source_model.path.logits(rows - offset - voters.offset).argmax(axis=1)
        change = np.bincount(codes, minlength=len(shares)) / len(rows) - expected
        shares = expected + belief_in(change) * change
        offset = offset_given(shares, rows, earlier)
    centre, rotation = model.kernel_offset, NO_ROTATION
    if settings.rotate:
        anchors = model.normalised_anchors[rows_in_shares(model.anchors.labels.argmax(1), shares)]
        # The pairs of a small batch are as doubtful as those of impure classes.
        purity = voters.purity * len(rows) / (len(rows) + _SMALL_BATCH)
        rotation = proven_rotation(anchors, rows - offset - centre, purity).T
    return embedding.moved(rotation, offset + centre, centre)


def _trust_in(model: TargetModel, steps: Steps, labels: np.ndarray) -> Trust:
    """As if the earlier target rows were the batch's source."""
    earlier, rows = model.normalised_anchors, steps.normalised.astype(np.float32)
    codes, voters = model.anchors.labels.argmax(axis=1), _voters(model)
    task = Task(earlier, codes, rows, np.full(len(rows), -1), labels.shape[1])
    accuracy, shift = voters.source_model.accuracy, separability(earlier, rows)
    signs = trust_signs(task, labels, accuracy, shift, 0)
    skill = Skill(accuracy, accuracy, explained=1)
    retained = voters.source_model.retained(steps.rows - steps.rows.mean(axis=0))
    doubt = unlike(earlier, rows, retained)
    return fit_trust("directions", signs, skill, task.source_shares, doubt, 0)


def _statistics(steps: Steps, labels: Array) -> Statistics:
    return Statistics(moments_of(steps.rows, labels), moments_of(steps.psi, labels))


def _voters(model: TargetModel) -> LinearVoters:
    return cast(LinearVoters, model.voters)
