"""Sharing the cores between our own threads and those of the linear algebra."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from threadpoolctl import ThreadpoolController

_cores_before_limit = ContextVar("cores_before_limit", default=0)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def usable_cores() -> int:
    """As many as BLAS has threads: `OMP_NUM_THREADS`, joblib and Dask all limit those."""
    threads = (library["num_threads"] for library in _blas().info())
    return _cores_before_limit.get() or min(threads, default=os.process_cpu_count() or 1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small products, after which idle threads would spin on cores that other work needs."""
    token = _cores_before_limit.set(usable_cores())
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _cores_before_limit.reset(token)


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """`function` of each item. Unlike BLAS's threads, these also share the elementwise steps."""
    if n_threads < 2:
        return list(map(function, items))
    share = max(usable_cores() // n_threads, 1)
    with _blas().limit(limits=share), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))
