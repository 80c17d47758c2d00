"""Threading that cannot change a result: fixed blocks of work, each on one BLAS thread."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = Lock()
_holders: list[Any] = []


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS and LAPACK, whose rounding depends on their thread count, on one thread.

    The limit is global to the process, so the last caller to leave restores what the first one found.
    """
    with _lock:
        _holders.append(_holders[0] if _holders else _blas().limit(limits=1).__enter__())
    try:
        yield
    finally:
        with _lock:
            limit = _holders.pop()
            if not _holders:
                # Unlike `restore_original_limits`, this also lets other threads set the limit afterwards.
                limit.__exit__(None, None, None)


@contextmanager
def workers() -> Iterator[Callable[..., Any]]:
    """Yield `run(work, blocks, first)`, which calls `work` on each block with numba's number of threads.

    The calling thread joins in after the optional `first()`, whose result `run` returns.
    """
    import numba

    count = numba.get_num_threads()
    with one_blas_thread(), ThreadPoolExecutor(max(count - 1, 1)) as pool:

        def run(
            work: Callable[[int], None], blocks: Sequence[int], first: Callable[[], Any] | None = None
        ) -> Any:
            queue = iter(blocks)

            def drain() -> None:
                for block in queue:
                    work(block)

            others = [pool.submit(drain) for _ in range(min(count, len(blocks) + bool(first)) - 1)]
            result = first() if first else None
            drain()
            for other in others:
                other.result()
            return result

        yield run
