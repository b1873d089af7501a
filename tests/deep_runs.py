"""Short runs of the deep methods, and ways to look inside or break one."""

from contextlib import contextmanager

import pytest

from lrda import make_method
from lrda.estimators.deep.hardware import Hardware
from lrda.estimators.domains import gather_domains
from lrda.progress import listening


def short(name, n_steps=6, **parameters):
    """A method in which every stage has `n_steps`, in epochs of two."""
    stages = {"n_steps", "warm_up_steps", "adaptation_steps"} & set(make_method(name).get_params())
    return make_method(name, **dict.fromkeys(stages, n_steps) | {"steps_per_epoch": 2} | parameters)


def started(model, task):
    """The run and the stages of `model` on a toy task, before the first step."""
    domains = gather_domains(
        task.X_source, task.y_source, task.X_target, None, None, model._check_rows
    )
    model.classes_ = domains.classes
    model._resolve_parameters()
    hardware = Hardware("cpu", mixed_precision=False)
    with hardware.seeded(0):
        run = model._start_run(domains, hardware)
    return run, model._stages(run)


@contextmanager
def interrupted(steps_left):
    """Expects a fit, and stops it as Ctrl-C would with so many steps to go."""

    def interrupt(description, done, total):
        if description == "Training" and total - done == steps_left:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(interrupt):
        yield


@contextmanager
def counted_steps():
    """Yields a list that collects the numbers of the steps that are run."""
    steps = []

    def count(description, done, total):
        if description == "Training" and done < total:
            steps.append(done)

    with listening(count):
        yield steps
