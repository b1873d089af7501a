"""Following a table's drift: a new batch is laid on the target of the fit."""

from dataclasses import replace
from typing import cast

import numpy as np

from lrda.numerics.lrda.model import TargetModel
from lrda.numerics.lrda.settings import DomainRows, Settings
from lrda.numerics.lrda.table.corrections import compare_columns
from lrda.numerics.lrda.table.first_target import FirstTarget
from lrda.numerics.lrda.table.fit import fit_table, in_double_precision
from lrda.numerics.lrda.table.readings import weigh_readings
from lrda.numerics.lrda.table.reference import JUDGED_ROWS
from lrda.numerics.lrda.table.trust import table_trust
from lrda.numerics.lrda.table.voters import TableVoters
from lrda.numerics.lrda.views import Embedding, TableView

_NOTICEABLY = 0.03


def update_table(model: TargetModel, batch: DomainRows, settings: Settings) -> TargetModel:
    """Only the corrections change, so a batch that shows no drift leaves the labels as they are."""
    if not isinstance(model.voters, TableVoters):
        model = _taught_by_anchors(model, settings)
    voters, X = cast(TableVoters, model.voters), batch.X
    reference, first = voters.reference, cast(FirstTarget, voters.first_target)
    batch, old = (
        in_double_precision(DomainRows(model.embedding.used(X), batch.y)),
        voters.correction,
    )
    comparison = compare_columns(reference.view(old), first.moments, batch.X)
    consensus = weigh_readings(reference, comparison, batch, usual_factors=first.class_factors)
    # Undoing a drift never takes rows further from the source. Mistaking other shares for it does.
    before, after = consensus.uncorrected, consensus.corrected
    is_further = np.arcsinh(after.distance) > np.arcsinh(before.distance) + _NOTICEABLY
    new = old if is_further else consensus.voters.correction

    def following(embedding: Embedding) -> Embedding:
        view = cast(TableView, embedding.view)
        view = replace(view, correction=view.correction.following(old, new))
        return replace(embedding, view=view)

    readings = [
        replace(each, correction=each.correction.following(old, new)) for each in voters.readings
    ]
    model = replace(
        model,
        embedding=following(model.embedding),
        voters=replace(voters, readings=readings, correction=new),
        novelty=replace(
            model.novelty, embedding=following(cast(Embedding, model.novelty.embedding))
        ),
    )
    labels = model.evidence(model.steps(X[:JUDGED_ROWS])).labels
    trust = table_trust(consensus, before if is_further else after, labels)[0]
    return model.trusted_on_batch(trust, len(batch.y))


def _taught_by_anchors(model: TargetModel, settings: Settings) -> TargetModel:
    """Model format 1 kept no source model for a table. Its labelled target rows teach one."""
    anchors, size = model.anchors, len(model.anchors.raw)
    earlier = DomainRows(anchors.raw, anchors.labels[:size].argmax(axis=1))
    # Rows that looked even a little unknown must not make their like look known.
    unknown = model.novelty.scores(anchors.familiarity)[:size]
    known = earlier[unknown <= max(1 / 3, np.median(unknown))]
    unlabelled = DomainRows(anchors.raw, np.full(size, -1))
    taught = fit_table([known], unlabelled, anchors.labels.shape[1], settings).model
    return replace(
        taught,
        embedding=replace(taught.embedding, columns=model.embedding.columns),
        sources=[frame and taught.sources[0] for frame in model.sources],
        trust=model.trust,
    )
