from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401 - loads BLAS

from regionmetric.learn.threads import _blas, one_blas_thread


def test_the_limit_holds_on_any_thread_in_turn():
    def inside():
        with one_blas_thread():
            return {library["num_threads"] for library in _blas().info()}

    with ThreadPoolExecutor(1) as pool:
        assert [inside(), pool.submit(inside).result(), inside()] == [{1}] * 3
