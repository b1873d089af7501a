"""Sharing the cores between our own threads and those of the linear algebra."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """The cores that we may use: `OMP_NUM_THREADS`, joblib and Dask all limit these."""
    return min((library["num_threads"] for library in _blas().info()), default=1)


def one_blas_thread() -> AbstractContextManager[object]:
    """For small products, after which idle threads would spin on cores that other work needs."""
    return _blas().limit(limits=1)


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """`function` of each item. Unlike BLAS's threads, these also share the elementwise steps."""
    if n_threads < 2:
        return list(map(function, items))
    share = max(blas_threads() // n_threads, 1)
    with _blas().limit(limits=share), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))
