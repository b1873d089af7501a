"""Connecting to a Dask scheduler."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lrda.errors import InputError, require_extra

CONNECT_SECONDS = 5
WORKER_SECONDS = 30


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a `distributed.Client`, Dask's default inside the block, once a worker is there."""
    require_extra("dask", "Running on a cluster")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {address} has no workers. "
                f"Start one with `dask worker {address}`."
            ) from None
        yield client
