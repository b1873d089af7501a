"""Progress of long loops, reported to whoever listens. Silent by default."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Called with a step's description, the units done and the units in all."""

_listener: ContextVar[Listener | None] = ContextVar("lrda_progress", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send progress inside the block to `listener`; `None` silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(description: str, done: int, total: int) -> None:
    """Tell the listener how far a step has come."""
    if listener := _listener.get():
        listener(description, done, total)


def track[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield `items`, reporting after each. A loop that stops early is reported as complete."""
    report(description, 0, total)
    try:
        for done, item in enumerate(items, start=1):
            yield item
            if done < total:
                report(description, done, total)
    finally:
        report(description, total, total)
