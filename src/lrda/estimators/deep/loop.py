"""The one training loop."""

import math
from collections.abc import Generator
from contextlib import closing

import numpy as np
import torch

from lrda.errors import InputError
from lrda.estimators.deep.checkpoint import Checkpoint
from lrda.estimators.deep.losses import rate_factor
from lrda.estimators.deep.run import Batch, Run, Stage
from lrda.progress import report


def train(
    run: Run, stages: list[Stage], steps_per_epoch: int, seed: int, checkpoint: Checkpoint | None
) -> None:
    """Run the steps of `stages` that `run` has not done yet.

    All randomness follows from `seed` and the position, so a resumed run needs no random state
    and ends with the same weights as an unbroken one.
    """
    total = sum(stage.n_steps for stage in stages)
    stage_start = 0
    try:
        for stage in stages:
            while (done := len(run.losses) - stage_start) < stage.n_steps:
                run.epoch, skipped = divmod(done, steps_per_epoch)
                if stage.start_epoch and not skipped:
                    stage.start_epoch(run)
                n_steps = min(steps_per_epoch, stage.n_steps - done + skipped)
                entropy = [seed, run.hardware.rank, stage_start, run.epoch]
                run.network.train()
                with closing(_batches(run, stage, entropy, n_steps, skipped)) as batches:
                    for step, batch in enumerate(batches, start=done):
                        report("Training", len(run.losses), total)
                        run.progress = step / stage.n_steps
                        run.losses.append(_step(run, stage, batch))
                        if checkpoint and checkpoint.is_due():
                            checkpoint.write()
                # An epoch in which the method found no rows to train on is passed over.
                run.losses += [0.0] * (stage_start + done - skipped + n_steps - len(run.losses))
            stage_start += stage.n_steps
        if checkpoint:
            checkpoint.write()
    finally:
        report("Training", total, total)


def _batches(
    run: Run, stage: Stage, entropy: list[int], n_steps: int, skipped: int
) -> Generator[Batch]:
    """An epoch's batches after the first `skipped`. A domain with no rows drawn is never read."""
    rng = np.random.default_rng(entropy)
    device = run.hardware.device
    drawn = [rows[skipped:] for rows in stage.draw(run, rng, n_steps)]
    step_seeds, *domain_seeds = rng.integers(2**63, size=(3, n_steps))[:, skipped:]
    streams = [
        domain.stream(rows, device, seeds)
        for domain, rows, seeds in zip((run.source, run.target), drawn, domain_seeds, strict=True)
        if rows.size
    ]
    labels = torch.as_tensor(run.y_source[drawn[0]], device=device)
    for step, parts in enumerate(zip(*streams, strict=True)):
        run.hardware.seed(int(step_seeds[step]))
        yield Batch(torch.cat(parts), labels[step], drawn[0][step], drawn[1][step])


def _step(run: Run, stage: Stage, batch: Batch) -> float:
    """Update with each of the stage's losses, and return their sum."""
    total = 0.0
    for loss, optimiser in zip(stage.losses(run, batch), stage.optimisers, strict=True):
        if stage.anneal:
            for group in optimiser.param_groups:
                group["lr"] = group.setdefault("first_lr", group["lr"]) * rate_factor(run.progress)
        run.hardware.update(loss, optimiser)
        total += loss.item()
    if not math.isfinite(total):
        raise InputError(
            f"Training diverged at step {len(run.losses) + 1}. Lower learning_rate or the "
            "weights of the method's losses."
        )
    return total
